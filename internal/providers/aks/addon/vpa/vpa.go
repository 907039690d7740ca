// Package vpa is the vertical pod autoscaler.
package vpa

import (
	_ "embed"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

//go:embed definitions.yaml
var definitions string

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "vpa", Title: "Vertical Pod Autoscaler",
	Unchecked: "Nothing is recommended, and no pod's requests are changed. Check that on AKS.",
	Wanted:    func(f part.Facts) bool { return f.VPA },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Definitions: definitions,
			Workloads: []part.Workload{
				{Name: "vpa-admission-controller", CPU: "50m", Memory: "200Mi", Replicas: 2},
				{Name: "vpa-recommender", CPU: "50m", Memory: "500Mi", Replicas: 1},
				{Name: "vpa-updater", CPU: "50m", Memory: "500Mi", Replicas: 1},
			},
		}
	},
}
