// Package calico is Calico's network policy.
package calico

import "github.com/aksle-dev/aksle/internal/providers/aks/addon/part"

const namespace = "calico-system"

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "calico", Title: "Calico",
	Unchecked: "Its own kinds of policy filter nothing. Write NetworkPolicies and use --nodes real, or check them on AKS.",
	Wanted:    func(f part.Facts) bool { return f.Network.Policy == "calico" },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Namespaces: []string{namespace, "tigera-operator"},
			Loose: []part.LooseKinds{{
				Group: "crd.projectcalico.org", Versions: []string{"v1"}, Namespaced: []string{"NetworkPolicy", "NetworkSet"},
				ClusterWide: []string{"GlobalNetworkPolicy", "GlobalNetworkSet", "FelixConfiguration", "IPPool"},
			}},
			Workloads: []part.Workload{
				{Name: "tigera-operator", Namespace: "tigera-operator", Replicas: 1},
				{Name: "calico-node", Namespace: namespace, Labels: map[string]string{"k8s-app": "calico-node"}},
				{Name: "calico-typha", Namespace: namespace, Replicas: 1},
				{Name: "calico-kube-controllers", Namespace: namespace, Replicas: 1},
			},
		}
	},
}
