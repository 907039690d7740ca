package agent

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/tunnel"
)

// mark is how a distribution or an infrastructure shows: in a node's label or provider id, or in the version.
type mark struct{ name, label, provider, version string }

// The first that matches counts, so those that run on top of others come first.
var (
	distributions = []mark{
		{name: "openshift", label: "node.openshift.io/os_id"},
		{name: "aks", label: "kubernetes.azure.com/cluster"},
		{name: "gke", label: "cloud.google.com/gke-nodepool", version: "-gke."},
		{name: "eks", label: "eks.amazonaws.com/nodegroup", version: "-eks-"},
		{name: "rancher_rke", version: "+rke2"},
		{name: "k3s", provider: "k3s", version: "+k3s"},
		{name: "minikube", label: "minikube.k8s.io/version"},
		{name: "kind", provider: "kind"},
	}
	infrastructures = []mark{
		{name: "azure", provider: "azure"}, {name: "aws", provider: "aws"}, {name: "gcp", provider: "gce"},
		{name: "vsphere", provider: "vsphere"},
	}
)

func describe(version string, nodes []*corev1.Node) tunnel.Report {
	var milliCores int64
	for _, node := range nodes {
		milliCores += node.Status.Capacity.Cpu().MilliValue()
	}
	return tunnel.Report{
		KubernetesVersion: version, Nodes: uint32(len(nodes)), Cores: uint32(milliCores / 1000),
		Distribution: recognise(distributions, version, nodes), Infrastructure: recognise(infrastructures, version, nodes),
	}
}

func recognise(marks []mark, version string, nodes []*corev1.Node) string {
	for _, m := range marks {
		if m.version != "" && strings.Contains(version, m.version) || slices.ContainsFunc(nodes, m.isOn) {
			return m.name
		}
	}
	return "generic"
}

func (m mark) isOn(node *corev1.Node) bool {
	_, labelled := node.Labels[m.label]
	return labelled || m.provider != "" && strings.HasPrefix(node.Spec.ProviderID, m.provider+"://")
}
