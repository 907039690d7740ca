// Package networking holds the features of admit that concern a cluster's addresses and traffic.
package networking

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// Plugins is the network plugin, its mode, its policy and its dataplane.
var Plugins = change.Feature{
	Defaults: defaultPlugins,
	Rules:    []change.ClusterRule{checkPlugin},
	Support: map[string]string{
		"networkProfile": "Acted on: CIDRs, plugin and mode decide addresses; outbound IPs are filled in. Simulated nodes carry no traffic.",
	},
}

var (
	policyKubenet = arm.NewRule("policy-azure-kubenet", 400, "NetworkPolicyAzureNotSupportedForKubenet", arm.Reported,
		"Network policy `azure` with kubenet.")
	policyNoPlugin = arm.NewRule("policy-plugin-none", 400, "NetworkPolicyNotSupportedForNone", arm.Inferred,
		"A network policy with plugin `none`.")
	ciliumPolicy = arm.NewRule("cilium-policy", 400, "BadRequest", arm.Reported,
		"The Cilium dataplane with another network policy.").WithSubcode("CiliumDataplaneRequiresNetworkPolicyCilium")
	overlayPlugin = arm.NewRule("overlay-kubenet", 400, "UnsupportedNetworkPluginModeWithNetworkPlugin", arm.Reported,
		"Overlay mode without plugin `azure`.")
)

const overlayVersion = "2021-01-01" // before it, the default network is kubenet

func isFlat(network arm.Doc) bool    { return model.NetworkOf(network).Flat() }
func isOverlay(network arm.Doc) bool { return model.NetworkOf(network).Overlay }

func defaultPlugins(c *change.Cluster) {
	n := c.New.Ensure("networkProfile")
	if c.Creating() {
		defaultPlugin(c, n)
	}
	if n.Is("networkDataplane", "cilium") && !c.Given.Has("networkProfile.networkPolicy") {
		n.Set("networkPolicy", "cilium")
	}
	if n.Is("networkPlugin", "azure") {
		n.Default("networkDataplane", "azure")
	}
	n.Default("networkPolicy", "none")
	n.Default("podLinkLocalAccess", "IMDS")
	if advanced := n.Object("advancedNetworking"); advanced != nil {
		if advanced.Bool("enabled") && n.Is("networkDataplane", "cilium") {
			advanced.Default("security.transitEncryption.type", "None")
		}
		advanced.Default("observability.enabled", advanced.Bool("enabled"))
		advanced.Default("security.enabled", advanced.Bool("enabled") && n.Is("networkDataplane", "cilium"))
		if advanced.Bool("security.enabled") {
			advanced.Default("security.advancedNetworkPolicies", "FQDN")
		}
	}
}

func defaultPlugin(c *change.Cluster, n arm.Doc) {
	switch {
	case n.Is("networkPlugin", "azure") || n.Is("networkPlugin", "none"):
		c.New.Default("windowsProfile.adminUsername", "azureuser") // only when the plugin is named
	case n.Has("networkPlugin"):
	case c.APIVersion < overlayVersion || c.New.Int("maxAgentPools") == 1:
		n.Set("networkPlugin", "kubenet")
	default:
		n.Set("networkPlugin", "azure")
		n.Default("networkPluginMode", "overlay")
	}
	if c.APIVersion <= "2023-03-01" {
		n.Default("dockerBridgeCidr", "172.17.0.1/16")
	}
}

func checkPlugin(c *change.Cluster) error {
	n := c.New.Object("networkProfile")
	plugin, policy := n.Text("networkPlugin"), n.Text("networkPolicy")
	switch {
	case isOverlay(n) && plugin != "azure":
		return overlayPlugin.Refuse("networkProfile.networkPluginMode", "Overlay mode needs networkPlugin azure, not %s.", plugin)
	case plugin == "kubenet" && policy == "azure":
		return policyKubenet.Refuse("networkProfile.networkPolicy",
			"Network policy azure needs networkPlugin azure. With kubenet, use calico.")
	case plugin == "none" && policy != "none":
		return policyNoPlugin.Refuse("networkProfile.networkPolicy",
			"With networkPlugin none, the network policy must be none, not %s.", policy)
	case n.Is("networkDataplane", "cilium") && policy != "cilium":
		return ciliumPolicy.Refuse("networkProfile.networkPolicy", "The Cilium dataplane needs networkPolicy cilium, not %s.", policy)
	}
	return nil
}
