package networking

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

// PodDensity is how many pods a node takes.
var PodDensity = change.Feature{
	PoolDefaults: func(c *change.Pool) {
		c.DropZero("maxPods")
		c.New.Default("maxPods", defaultMaxPods(c))
	},
	PoolRules: []change.PoolRule{checkMaxPods},
	PoolSupport: map[string]string{
		"maxPods": "Acted on: the nodes' pod capacity and address blocks.",
	},
}

var (
	maxPodsLow   = arm.NewRule("max-pods-low", 400, "InsufficientMaxPods", arm.Reported, "`maxPods` is under 10.")
	maxPodsTotal = arm.NewRule("max-pods-total", 400, "InsufficientAgentPoolMaxPodsPerAgentPool", arm.Inferred,
		"A pool's `maxPods` times `count` is under 30.")
	maxPodsHigh = arm.NewRule("max-pods-high", 400, "MaxPodsLimitExceeded", arm.Inferred, "`maxPods` is over 250.")
)

func defaultMaxPods(c *change.Pool) int {
	network := c.Cluster.Object("networkProfile")
	switch {
	case network.Is("networkPlugin", "kubenet") || c.New.Has("podSubnetID"):
		return 110
	case isFlat(network):
		return 30
	}
	return 250
}

func checkMaxPods(c *change.Pool) error {
	const target = "agentPoolProfile.maxPods"
	switch pods := c.New.Int("maxPods"); {
	case pods < 10:
		return maxPodsLow.Refuse(target, "maxPods is %d; it must be 10 to 250.", pods)
	case pods > 250:
		return maxPodsHigh.Refuse(target, "maxPods is %d; it must be 10 to 250.", pods)
	case c.New.Text("mode") != "Gateway" && c.Settings().Count() > 0 && pods*c.Settings().Most() < 30:
		return maxPodsTotal.Refuse(target,
			"%d nodes of %d pods leave no room for the 30 pods that a pool must hold.", c.Settings().Most(), pods)
	}
	return nil
}
