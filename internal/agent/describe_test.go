package agent

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/aksle-dev/aksle/internal/tunnel"
)

func TestDescribe(t *testing.T) {
	for _, c := range []struct{ version, label, providerID, distribution, infrastructure string }{
		{"1.34.0", "team", "", "generic", "generic"},
		{"1.34.0", "kubernetes.azure.com/cluster", "azure:///subscriptions/s", "aks", "azure"},
		{"1.34.0", "node.openshift.io/os_id", "vsphere://1", "openshift", "vsphere"},
		{"1.34.0-eks-1", "team", "aws:///zone/i-1", "eks", "aws"},
		{"1.34.0-gke.1", "team", "gce://project/zone/a", "gke", "gcp"},
		{"1.34.0+k3s1", "team", "k3s://a", "k3s", "generic"},
		{"1.34.0+rke2r1", "team", "aws:///zone/i-1", "rancher_rke", "aws"},
		{"1.34.0", "team", "kind://docker/kind/a", "kind", "generic"},
		{"1.34.0", "minikube.k8s.io/version", "", "minikube", "generic"},
	} {
		plain := &corev1.Node{Status: corev1.NodeStatus{Capacity: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1500m")}}}
		marked := plain.DeepCopy()
		marked.Labels, marked.Spec.ProviderID = map[string]string{c.label: ""}, c.providerID
		want := tunnel.Report{
			KubernetesVersion: c.version, Distribution: c.distribution, Infrastructure: c.infrastructure, Nodes: 3, Cores: 3,
		}
		if got := describe(c.version, []*corev1.Node{plain, {}, marked}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
