//go:build pin

package main

// Kubernetes' go.mod names this module at v0.0.0. An import keeps `go mod tidy` from dropping our real version of it.
import _ "k8s.io/sample-apiserver/pkg/apis/wardle"
