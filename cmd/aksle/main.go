package main
import (
 _ "k8s.io/kubernetes/cmd/kube-apiserver/app"
 _ "k8s.io/kubernetes/cmd/kube-controller-manager/app"
 _ "k8s.io/kubernetes/cmd/kube-scheduler/app"
 _ "go.etcd.io/etcd/server/v3/embed"
 _ "sigs.k8s.io/kwok/pkg/kwok/cmd"
 _ "k8s.io/kubectl/pkg/drain"
)
func main(){}
