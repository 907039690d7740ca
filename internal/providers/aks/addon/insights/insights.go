// Package insights is the agent of Container Insights.
package insights

import "github.com/aksle-dev/aksle/internal/providers/aks/addon/part"

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "insights", Title: "Container Insights",
	Unchecked: "No log reaches a workspace. Check that on AKS.",
	Wanted:    func(f part.Facts) bool { return f.Insights },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Workloads: []part.Workload{
				{Name: "ama-logs", CPU: "170m", Memory: "600Mi"},
				{Name: "ama-logs-rs", CPU: "170m", Memory: "300Mi", Replicas: 1},
			},
		}
	},
}
