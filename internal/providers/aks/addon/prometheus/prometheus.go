// Package prometheus is the agent of Azure's managed Prometheus.
package prometheus

import (
	_ "embed"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

//go:embed definitions.yaml
var definitions string

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "prometheus", Title: "Managed Prometheus",
	Unchecked: "Nothing is scraped, and no metric reaches a workspace. Check that on AKS.",
	Wanted:    func(f part.Facts) bool { return f.Prometheus },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Definitions: definitions,
			Workloads: []part.Workload{
				{Name: "ama-metrics", CPU: "170m", Memory: "550Mi", Replicas: 2},
				{Name: "ama-metrics-ksm", CPU: "5m", Memory: "50Mi", Replicas: 1},
				{Name: "ama-metrics-operator-targets", CPU: "11m", Memory: "60Mi", Replicas: 1},
				{Name: "ama-metrics-node", CPU: "70m", Memory: "200Mi"},
			},
		}
	},
}
