// Package keda is the event-driven autoscaler.
package keda

import (
	_ "embed"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

//go:embed definitions.yaml
var definitions string

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "keda", Title: "KEDA",
	Unchecked: "No trigger is read, and nothing is scaled. Check that on AKS, or install KEDA's chart with --nodes real.",
	Wanted:    func(f part.Facts) bool { return f.KEDA },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Definitions: definitions,
			Workloads: []part.Workload{
				{Name: "keda-operator", CPU: "100m", Memory: "100Mi", Replicas: 2},
				{Name: "keda-operator-metrics-apiserver", CPU: "100m", Memory: "100Mi", Replicas: 2},
				{Name: "keda-admission-webhooks", CPU: "100m", Memory: "100Mi", Replicas: 2},
			},
		}
	},
}
