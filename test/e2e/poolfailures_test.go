package e2e

import (
	"net/http"
	"testing"

	h "github.com/aksle-dev/aksle/test/harness"
)

func TestAPoolThatCannotGrowSaysWhyAndShowsItsNodes(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	group := s.LastingGroup(t)
	network := group.Child("providers/Microsoft.Network/virtualNetworks/net")
	s.Put(t, network, h.NetworkVersion, h.JSON(`{"location": "westeurope", "properties": {"addressSpace": {"addressPrefixes": ["10.1.0.0/16"]},
		"subnets": [{"name": "three", "properties": {"addressPrefix": "10.1.0.0/29"}}]}}`))
	id := h.ClusterID(group, "c")
	s.Put(t, id, h.AKSVersion, h.ClusterBody("pool.vnetSubnetID", network.Child("subnets/three"),
		"pool.availabilityZones", []string{"1"}))
	pool := id.Child("agentPools/system")
	scale := func(count int) error {
		return s.Try(http.MethodPut, pool, h.AKSVersion, h.PoolBody("mode", "System", "count", count))
	}

	h.RefusedBy(t, scale(4), "subnet-full")
	h.Equal(t, "the count of the failed pool", s.Get(t, pool, h.AKSVersion).Int("properties.count"), 1)
	s.Aksle(t, "fault", "add", "zone-down", "--zone", "1", "-g", group.Name(), "--cluster", "c")
	h.RefusedBy(t, scale(2), "zones-down")
	s.Aksle(t, "fault", "clear")
	h.Check(t, scale(3))
	awaitAgreement(t, s, id, "the scale")
}
