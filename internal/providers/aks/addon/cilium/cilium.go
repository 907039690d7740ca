// Package cilium is the Cilium dataplane.
package cilium

import (
	_ "embed"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

//go:embed definitions.yaml
var definitions string

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "cilium", Title: "Cilium",
	Unchecked: "Its own kinds of policy filter nothing. Write NetworkPolicies and use --nodes real, or check them on AKS.",
	Wanted:    func(f part.Facts) bool { return f.Network.Dataplane == "cilium" },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Definitions: definitions,
			Workloads: []part.Workload{
				{Name: "cilium", Labels: map[string]string{"k8s-app": "cilium"}, CPU: "100m", Memory: "100Mi"},
				{Name: "cilium-operator", Labels: map[string]string{"name": "cilium-operator"}, Replicas: 2},
			},
		}
	},
}
