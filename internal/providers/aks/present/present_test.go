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
	const poolType = "networkProfile.loadBalancerProfile.backendPoolType"
	for _, c := range []struct {
		settings         []any
		apiVersion, path string
		want             any
	}{
		{[]any{poolType, "NodeIPConfiguration"}, stable, poolType, "nodeIPConfiguration"},
		{[]any{"apiServerAccessProfile.disableRunCommand", false}, stable, "apiServerAccessProfile.disableRunCommand", nil},
		{[]any{"apiServerAccessProfile.disableRunCommand", true}, stable, "apiServerAccessProfile.disableRunCommand", true},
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
