package present

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// JoinPools shows a cluster's pools as its agentPoolProfiles.
func JoinPools(view *resource.View, cluster *resource.Record, body arm.Doc) {
	profiles := []any{}
	for _, pool := range model.Pools(view, cluster.ID) {
		poolBody := pool.Body.Clone()
		JoinPowerState(view, pool.Record, poolBody)
		profile := poolBody.Object("properties")
		profile["name"], profile["provisioningState"], profile["eTag"] = pool.ID.Name(), pool.State, pool.ETag
		profiles = append(profiles, profile)
	}
	body.Ensure("properties")["agentPoolProfiles"] = profiles
}

// JoinPowerState shows the pools of a stopped cluster as stopped. Each remembers its own state for the start.
func JoinPowerState(view *resource.View, pool *resource.Record, body arm.Doc) {
	if cluster := view.Get(pool.ID.Parent()); cluster != nil && cluster.Body.Is("properties.powerState.code", model.Stopped) {
		body.Set("properties.powerState.code", model.Stopped)
	}
}
