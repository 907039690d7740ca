package admit

import "github.com/aksle-dev/aksle/internal/arm"

var podDensity = feature{
	poolDefaults: func(c *poolChange) {
		c.dropZero("maxPods")
		c.p.Default("maxPods", defaultMaxPods(c))
	},
	poolRules: []poolRule{checkMaxPods},
	poolSupport: map[string]string{
		"maxPods": "Acted on: the nodes' pod capacity and address blocks.",
	},
}

var (
	maxPodsLow   = arm.NewRule("max-pods-low", 400, "InsufficientMaxPods", arm.Reported, "`maxPods` is under 10.")
	maxPodsTotal = arm.NewRule("max-pods-total", 400, "InsufficientAgentPoolMaxPodsPerAgentPool", arm.Inferred,
		"A pool's `maxPods` times `count` is under 30.")
	maxPodsHigh = arm.NewRule("max-pods-high", 400, "MaxPodsLimitExceeded", arm.Inferred, "`maxPods` is over 250.")
)

func defaultMaxPods(c *poolChange) int {
	network := c.cluster.Object("networkProfile")
	switch {
	case network.Is("networkPlugin", "kubenet") || c.p.Has("podSubnetID"):
		return 110
	case isFlat(network):
		return 30
	}
	return 250
}

func checkMaxPods(c *poolChange) error {
	const target = "agentPoolProfile.maxPods"
	switch pods := c.p.Int("maxPods"); {
	case pods < 10:
		return maxPodsLow.Refuse(target, "maxPods is %d; it must be 10 to 250.", pods)
	case pods > 250:
		return maxPodsHigh.Refuse(target, "maxPods is %d; it must be 10 to 250.", pods)
	case c.p.Text("mode") != "Gateway" && c.settings().Count() > 0 && pods*c.settings().Most() < 30:
		return maxPodsTotal.Refuse(target,
			"%d nodes of %d pods leave no room for the 30 pods that a pool must hold.", c.settings().Most(), pods)
	}
	return nil
}
