package e2e

import (
	"net/http"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/nodes"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestFaultsOnDemand(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id := s.Cluster(t, "pool.count", 2, "pool.availabilityZones", []string{"1", "2"})
	kube, work := s.Admin(t, id), id.Child("agentPools/work")
	add := func(args ...string) {
		s.Aksle(t, append([]string{"fault", "add", "-g", id.Group(), "--cluster", id.Name()}, args...)...)
	}
	ready := func(pool string) (states []bool) {
		for _, node := range kube.Nodes(t, pool) {
			states = append(states, nodes.IsReady(&node))
		}
		return states
	}

	add("throttle", "--count", "1", "--duration", "3s")
	s.Get(t, id.GroupID(), h.GroupVersion) // outside the fault's scope
	response, _ := raw(t, s, http.MethodGet, string(id)+"?api-version="+h.AKSVersion, h.Must(s.Token(s.Endpoint)).AccessToken, "")
	h.Equal(t, "a throttled request", []any{response.StatusCode, response.Header.Get("Retry-After")},
		[]any{http.StatusTooManyRequests, "3"})

	add("fail", "--code", "ZonalAllocationFailed", "--action", "agentPools/write")
	spot := h.PoolBody("scaleSetPriority", "Spot", "count", 2)
	h.Refused(t, s.Try(http.MethodPut, work, h.AKSVersion, spot), "ZonalAllocationFailed")
	h.Equal(t, "the failed pool",
		[]any{s.Get(t, work, h.AKSVersion).Text("properties.provisioningState"), len(kube.Nodes(t, "work"))}, []any{"Failed", 0})
	s.Put(t, work, h.AKSVersion, spot)

	add("evict-spot")
	h.Equal(t, "the pool that deletes", []any{ready("work"), s.Get(t, work, h.AKSVersion).Int("properties.count")},
		[]any{[]bool{true}, 1})
	s.Put(t, id.Child("agentPools/kept"), h.AKSVersion, h.PoolBody("scaleSetPriority", "Spot", "scaleSetEvictionPolicy", "Deallocate"))
	add("evict-spot", "--node", kube.Nodes(t, "kept")[0].Name)
	h.Equal(t, "the pool that deallocates", ready("kept"), []bool{false})

	add("zone-down", "--zone", "1")
	s.Edit(t, id.Child("agentPools/system"), func(p arm.Doc) { p.Set("count", 3) })
	h.Equal(t, "nodes with zone 1 down", ready("system"), []bool{false, true, true})
	h.Contains(t, s.Aksle(t, "fault", "list"), "zone=1", "count=0")
	contributor, objectID := s.Principal(t)
	s.Assign(t, "Contributor", objectID, s.Scope())
	h.Contains(t, h.RunFailing(t, contributor.Command(h.Binary(), "fault", "clear")), "AuthorizationFailed")
	s.Aksle(t, "fault", "clear")
	h.Equal(t, "nodes after the faults", append(ready("system"), ready("kept")...), []bool{true, true, true, true})

	add("slow", "--duration", "1h")
	h.Must(s.Send(http.MethodDelete, work, h.AKSVersion, nil))
	h.Eventually(t, func() error { return expect(len(kube.Nodes(t, "work")) == 0, "the pool's nodes are gone") })
	h.Equal(t, "the slowed deletion", s.Get(t, work, h.AKSVersion).Text("properties.provisioningState"), "Deleting")
}
