package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestARefusedDeletionOfAGroupChangesNothingInIt(t *testing.T) {
	t.Parallel()
	s := shared(t)
	group, elsewhere := s.Group(t), s.Group(t)
	network := group.Child("providers/Microsoft.Network/virtualNetworks/net")
	s.Put(t, network, h.NetworkVersion, h.JSON(`{"location": "westeurope", "properties": {"addressSpace": {"addressPrefixes": ["10.1.0.0/16"]},
		"subnets": [{"name": "nodes", "properties": {"addressPrefix": "10.1.0.0/24"}}]}}`))
	cluster := h.ClusterID(elsewhere, "c")
	s.Put(t, cluster, h.AKSVersion, h.ClusterBody("pool.vnetSubnetID", network.Child("subnets/nodes")))
	s.Put(t, scopeID(elsewhere), scopeVersion, scopeBody(cluster, "Disabled"))
	s.Put(t, endpointID(group, "door"), h.NetworkVersion, endpointBody("privateLinkServiceConnections", scopeID(elsewhere)))
	connections := func() int {
		return len(s.Get(t, scopeID(elsewhere), scopeVersion).Objects("properties.privateEndpointConnections"))
	}

	h.Refused(t, s.Try(http.MethodDelete, group, h.GroupVersion, nil), "InUseSubnetCannotBeDeleted")
	h.Equal(t, "the endpoint's connections", connections(), 1)
	s.Delete(t, cluster, h.AKSVersion)
	s.Delete(t, group, h.GroupVersion)
	h.Equal(t, "connections once it has gone", connections(), 0)
}

// External etcd takes 1.5 MiB in a transaction, and these names alone are more.
func TestAVeryLargeGroupIsDeleted(t *testing.T) {
	t.Parallel()
	s := h.Start(t, h.StartEtcd(t)...)
	group := s.LastingGroup(t)
	table := func(i int) arm.ID {
		return group.Child("providers/Microsoft.Network/routeTables", fmt.Sprint(i, strings.Repeat("t", 200)))
	}
	var routes []arm.Doc
	for i := range 400 {
		routes = append(routes, arm.Doc{"name": fmt.Sprint(i, strings.Repeat("r", 200))})
	}
	for i := range 12 {
		h.Check(t, s.Try(http.MethodPut, table(i), h.NetworkVersion, arm.Doc{
			"location": "westeurope", "properties": arm.Doc{"routes": routes},
		}))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	h.Must(s.Change(ctx, http.MethodDelete, s.URL(group, h.GroupVersion), nil))
	s.Put(t, group, h.GroupVersion, arm.Doc{"location": "westeurope"})
	s.Put(t, table(0), h.NetworkVersion, arm.Doc{"location": "westeurope"})
	h.Equal(t, "the routes that are left", len(s.Get(t, table(0), h.NetworkVersion).Objects("properties.routes")), 0)
	h.RefusedBy(t, s.Try(http.MethodPut, table(1), h.NetworkVersion, h.JSON(`{"location": "westeurope", "properties": {"a": %q}}`,
		strings.Repeat("x", 3<<20))), "request-too-large")
}

func TestAPathHasOneMeaning(t *testing.T) {
	t.Parallel()
	s := shared(t)
	group := s.Group(t)
	id := group.Child("providers/Microsoft.ManagedIdentity/userAssignedIdentities/a")
	body := arm.Doc{"location": "westeurope"}
	before := s.Put(t, id, "2024-11-30", body)
	for _, word := range []string{"providers", "resourceGroups", "subscriptions", "userAssignedIdentities"} {
		odd := strings.Replace(string(id), word, strings.TrimSuffix(word, "s")+"\u017f", 1)
		h.Equal(t, "a PUT to "+odd+" is refused", arm.AsError(s.Try(http.MethodPut, arm.ID(odd), "2024-11-30", body)) != nil, true)
	}
	h.Equal(t, "the identity", s.Get(t, id, "2024-11-30"), before)
	h.RefusedBy(t, s.Try(http.MethodPut, s.Scope().Child("providers/Microsoft.Resources/resourceGroups/x"), h.GroupVersion,
		body), "group-path")
	escaped := json.RawMessage(`{"location": "westeurope", "properties": {"a": "` + strings.Repeat("<", 3<<20) + `"}}`)
	response, _ := raw(t, s, http.MethodPut, string(group)+"/providers/Microsoft.Web/sites/a?api-version=2024-01-01",
		h.Must(s.Token(s.Endpoint)).AccessToken, string(escaped))
	h.Equal(t, "a body that grows when it is escaped", response.StatusCode, http.StatusRequestEntityTooLarge)
}

func TestALockInTheNodeGroupLeavesItsClusterWhole(t *testing.T) {
	t.Parallel()
	s := shared(t)
	id := s.Cluster(t)
	nodeGroup := arm.GroupID(s.Subscription, s.Get(t, id, h.AKSVersion).Text("properties.nodeResourceGroup"))
	lock := nodeGroup.Child("providers/Microsoft.Authorization/locks/keep")
	s.Put(t, lock, "2020-05-01", h.JSON(`{"properties": {"level": "CanNotDelete"}}`))
	h.Refused(t, s.Try(http.MethodDelete, id, h.AKSVersion, nil), "ScopeLocked")
	h.Refused(t, s.Try(http.MethodDelete, id.GroupID(), h.GroupVersion, nil), "ScopeLocked")
	h.Equal(t, "its pools", len(s.Get(t, id, h.AKSVersion).Objects("properties.agentPoolProfiles")), 1)
	awaitAgreement(t, s, id, "the refused deletions")
	s.Delete(t, lock, "2020-05-01")
	s.Delete(t, id, h.AKSVersion)
}
