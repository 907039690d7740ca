package present_test

import (
	"net/http"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	a "github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
)

const stable, preview = "2026-04-01", "2025-10-02-preview"

func TestAClusterIsShownAsAzureWasRecordedToShowIt(t *testing.T) {
	rig := a.NewRig(t)
	const poolType, until = "networkProfile.loadBalancerProfile.backendPoolType", "upgradeSettings.overrideSettings.until"
	for _, c := range []struct {
		settings         []any
		apiVersion, path string
		want             any
	}{
		{[]any{poolType, "NodeIPConfiguration"}, stable, poolType, "nodeIPConfiguration"},
		{[]any{"apiServerAccessProfile.disableRunCommand", false}, stable, "apiServerAccessProfile.disableRunCommand", nil},
		{[]any{"apiServerAccessProfile.disableRunCommand", true}, stable, "apiServerAccessProfile.disableRunCommand", true},
		{[]any{poolType, "NodeIP"}, stable, poolType, "nodeIP"},
		{[]any{until, "2020-01-01T22:30:17.000Z"}, stable, until, "2020-01-01T22:30:17Z"},
		{[]any{"addonProfiles.openServiceMesh.enabled", true}, stable, "addonProfiles.openServiceMesh.identity", nil},
		{nil, stable, "networkProfile.podCidr", "10.244.0.0/16"},
		{nil, "2023-01-01", "networkProfile.podCidr", nil},
		{[]any{"networkProfile.networkPlugin", "kubenet"}, "2023-01-01", "networkProfile.podCidr", "10.244.0.0/16"},
		{nil, "2023-01-01", "networkProfile.networkPolicy", nil},
		{[]any{"serviceMeshProfile.mode", "Istio"}, preview, "serviceMeshProfile.istio.components.proxyRedirectionMechanism", "InitContainers"},
	} {
		id := h.ClusterID(rig.Group(t), "c")
		rig.Put(t, id, stable, h.ClusterBody(c.settings...))
		shown := rig.Do(t, http.MethodGet, id, c.apiVersion, nil)
		h.Equal(t, c.path+" at "+c.apiVersion, shown.Get("properties."+c.path), c.want)
		rig.Put(t, id, c.apiVersion, shown)
		h.Equal(t, c.path+" once sent back", rig.Do(t, http.MethodGet, id, c.apiVersion, nil).Get("properties."+c.path), c.want)
	}
}

func TestAHiddenPodRangeOutlastsAnUpdate(t *testing.T) {
	rig := a.NewRig(t)
	id := h.ClusterID(rig.Group(t), "c")
	rig.Put(t, id, stable, h.ClusterBody("networkProfile", arm.Doc{
		"networkPlugin": "azure", "networkPluginMode": "overlay", "podCidr": "10.64.0.0/16",
	}))
	rig.Put(t, id, "2023-01-01", rig.Do(t, http.MethodGet, id, "2023-01-01", nil))
	h.Equal(t, "the range", rig.Do(t, http.MethodGet, id, stable, nil).Text("properties.networkProfile.podCidr"), "10.64.0.0/16")
}

func TestADualStackClusterHasOutboundAddressesOfBothFamilies(t *testing.T) {
	rig := a.NewRig(t)
	id := h.ClusterID(rig.Group(t), "c")
	families := func(settings ...any) (versions []string) {
		cluster := rig.Put(t, id, stable, h.ClusterBody(append(settings, "networkProfile.ipFamilies", []any{"IPv4", "IPv6"})...))
		for _, address := range cluster.Objects("properties.networkProfile.loadBalancerProfile.effectiveOutboundIPs") {
			versions = append(versions,
				rig.Do(t, http.MethodGet, arm.ID(address.Text("id")), h.NetworkVersion, nil).Text("properties.publicIPAddressVersion"))
		}
		return versions
	}
	h.Equal(t, "by default", families(), []string{"IPv4", "IPv6"})
	h.Equal(t, "with two", families("networkProfile.loadBalancerProfile.managedOutboundIPs.countIPv6", 2), []string{"IPv4", "IPv6", "IPv6"})
}

func TestAGatewayPoolRepelsPods(t *testing.T) {
	rig := a.NewRig(t)
	id := h.ClusterID(rig.Group(t), "c")
	rig.Put(t, id, stable, h.ClusterBody("networkProfile.staticEgressGatewayProfile.enabled", true))
	pool := rig.Put(t, id.Child("agentPools/gateway"), stable, h.PoolBody("mode", "Gateway", "count", 2))
	h.Equal(t, "its taints", pool.Texts("properties.nodeTaints"), []string{"kubernetes.azure.com/mode=gateway:NoSchedule"})
}

func TestOnlyAPreviewBlocksOutboundTraffic(t *testing.T) {
	rig := a.NewRig(t)
	body := h.ClusterBody("networkProfile.outboundType", "block", "networkProfile.networkPlugin", "azure",
		"bootstrapProfile.artifactSource", "Cache", "apiServerAccessProfile.enablePrivateCluster", true)
	id := h.ClusterID(rig.Group(t), "c")
	h.Equal(t, "at a stable version", rig.Send(http.MethodPut, id, stable, body).Code(), "InvalidParameter")
	h.Equal(t, "at a preview", rig.Put(t, id, preview, body).Text("properties.networkProfile.outboundType"), "block")
}

func TestAClusterListsItsOwnOperations(t *testing.T) {
	rig := a.NewRig(t)
	id := h.ClusterID(rig.Group(t), "c")
	rig.Put(t, id, stable, h.ClusterBody())
	rig.Put(t, id.Child("agentPools/work"), stable, h.PoolBody())
	rig.Do(t, http.MethodPost, id.Child("stop"), stable, nil)
	rig.Send(http.MethodPost, id.Child("stop"), stable, nil) // refused
	read := func(path string) arm.Doc { return rig.Do(t, http.MethodGet, id.Child(path), preview, nil) }
	listed := read("operations").Objects("value")
	h.Equal(t, "the create and the stop", len(listed), 2)
	h.Equal(t, "the latest", read("operations/latest"), listed[0])
	h.Equal(t, "one by its name", read("operations/"+listed[1].Text("name")), listed[1])
	ofPool := read("agentPools/work/operations/latest").Text("name")
	h.Equal(t, "a pool's, through the cluster",
		rig.Send(http.MethodGet, id.Child("operations", ofPool), preview, nil).Status, http.StatusNotFound)
}
