package admit

import (
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var pools = feature{
	defaults:     defaultPoolSet,
	poolDefaults: defaultPoolKind,
	poolRules:    []poolRule{checkMode},
	setRules:     []setRule{checkPoolSet},
	support: map[string]string{
		"agentPoolProfiles": "Acted on: the cluster's pools.",
		"maxAgentPools":     "Reported.",
		"powerState":        "Reported.",
		"provisioningState": "Reported.",
	},
	poolSupport: map[string]string{
		"eTag":              "Reported.",
		"mode":              "Checked, and shown as a node label.",
		"powerState":        "Acted on: a stopped pool has no nodes.",
		"provisioningState": "Reported.",
		"type":              "Acted on: the nodes' names and provider ids.",
	},
}

const (
	maxPools        = 100
	maxClusterNodes = 5000
	scaleSetVersion = "2019-04-01"
)

var (
	poolMode = arm.NewRule("pool-mode-invalid", 400, "InvalidParameter", arm.Inferred,
		"The mode is not exactly System, User or Gateway.")
	systemRequired = arm.NewRule("system-pool-required", 400, "MustDefineAtLeastOneSystemPool", arm.Reported,
		"No pool has the mode System, which is not the default.")
	poolLimit = arm.NewRule("pool-limit", 400, "InvalidParameter", arm.Inferred,
		"A cluster has more than 100 pools or 5,000 nodes, or a second pool beside an availability set.")
	basicManyPools = arm.NewRule("lb-basic-multi-pool", 400, "SLBRequiredForMultipleAgentPools", arm.Inferred,
		"A second pool behind a Basic load balancer.")
)

func defaultPoolSet(c *clusterChange) {
	if !c.creating() {
		return
	}
	c.p.Set("maxAgentPools", maxPools)
	profiles := c.p.Objects("agentPoolProfiles")
	if slices.ContainsFunc(profiles, func(p arm.Doc) bool { return p.Is("type", model.AvailabilitySet) }) {
		c.p.Set("maxAgentPools", 1)
	}
	// Before there were modes, the first pool that could be was the system pool.
	if i := slices.IndexFunc(profiles, func(p arm.Doc) bool { return !isWindows(p) }); i >= 0 && c.apiVersion < modesVersion {
		profiles[i].Set("mode", "System")
	}
}

func defaultPoolKind(c *poolChange) {
	if c.apiVersion < scaleSetVersion {
		c.p.Default("type", model.AvailabilitySet)
	}
	c.fill(arm.Doc{"type": model.ScaleSet, "mode": "User", "powerState.code": model.Running})
}

func checkMode(c *poolChange) error {
	modes := []string{"System", "User", "Gateway"}
	if arm.IsPreview(c.apiVersion) || !c.changed("mode") {
		modes = append(modes, "ManagedSystem", "Machines")
	}
	if !slices.Contains(modes, c.p.Text("mode")) {
		return poolMode.Refuse("agentPoolProfile.mode",
			"The mode is %q; it must be exactly one of %s.", c.p.Text("mode"), strings.Join(modes, ", "))
	}
	return nil
}

func tooManyPools(count, limit int) error {
	return poolLimit.Refuse("agentPoolProfiles", "The cluster would have %d pools; it may have %d.", count, limit)
}

func checkPoolSet(c *poolSet) error {
	limit := model.Properties(c.cluster.Record).Int("maxAgentPools")
	if slices.ContainsFunc(c.pools, func(pool *model.Pool) bool { return pool.Kind == model.AvailabilitySet }) {
		limit = 1
	}
	switch most := c.total(model.PoolSettings.Most); {
	case !hasSystemPool(c.view, c.cluster.ID, ""):
		return systemRequired.Refuse("agentPoolProfiles", `At least one Linux pool must have "mode": "System".`)
	case len(c.pools) > 1 && c.network.Is("loadBalancerSku", "basic"):
		return basicManyPools.Refuse("agentPoolProfiles", "More than one pool needs the standard load balancer.")
	case len(c.pools) > limit:
		return tooManyPools(len(c.pools), limit)
	case most > maxClusterNodes:
		return poolLimit.Refuse("agentPoolProfile.count", "The cluster could reach %d nodes; it may have %d.", most, maxClusterNodes)
	}
	return nil
}
