// Package policy is Azure Policy, with Gatekeeper.
package policy

import "github.com/aksle-dev/aksle/internal/providers/aks/addon/part"

const namespace = "gatekeeper-system"

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "policy", Title: "Azure Policy",
	Unchecked: "No assignment is enforced, and a template defines no kind of constraint. AKS may refuse what is admitted " +
		"here: check your workloads there.",
	Wanted: func(f part.Facts) bool { return f.Policy },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Namespaces: []string{namespace},
			Loose: []part.LooseKinds{
				{Group: "templates.gatekeeper.sh", Versions: []string{"v1", "v1beta1"}, ClusterWide: []string{"ConstraintTemplate"}},
				{Group: "mutations.gatekeeper.sh", Versions: []string{"v1"}, ClusterWide: []string{"Assign", "AssignMetadata", "ModifySet"}},
				{Group: "config.gatekeeper.sh", Versions: []string{"v1alpha1"}, Namespaced: []string{"Config"}},
			},
			Workloads: []part.Workload{
				{Name: "azure-policy", CPU: "30m", Memory: "50Mi", Replicas: 1},
				{Name: "azure-policy-webhook", CPU: "30m", Memory: "50Mi", Replicas: 1},
				{Name: "gatekeeper-controller", Namespace: namespace, CPU: "100m", Memory: "256Mi", Replicas: 2},
				{Name: "gatekeeper-audit", Namespace: namespace, CPU: "100m", Memory: "256Mi", Replicas: 1},
			},
		}
	},
}
