package aks

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
)

const defaultServiceCIDR = "10.0.0.0/16"

// isFlat reports whether pods take their addresses from a subnet, as with Azure CNI without an overlay.
func isFlat(network arm.Doc) bool { return network.Is("networkPlugin", "azure") && !isOverlay(network) }

func isOverlay(network arm.Doc) bool { return network.Is("networkPluginMode", "overlay") }

func defaultNetwork(c *clusterChange) {
	n := c.p.Ensure("networkProfile")
	if c.creating() {
		defaultPlugin(c, n)
	}
	if n.Is("networkDataplane", "cilium") && !c.given.Has("networkProfile.networkPolicy") {
		n.Set("networkPolicy", "cilium")
	}
	if n.Is("networkPlugin", "azure") {
		n.Default("networkDataplane", "azure")
	}
	n.DeleteEmpty("ipFamilies", "podCidrs", "serviceCidrs")
	n.Default("networkPolicy", "none")
	n.Default("loadBalancerSku", "standard")
	n.Default("outboundType", "loadBalancer")
	n.Default("ipFamilies", []string{"IPv4"})
	n.Default("podLinkLocalAccess", "IMDS")

	defaultCIDRs(c, "serviceCidr", defaultServiceCIDR, "fd12:3456:789a:1::/108")
	if isFlat(n) || n.Is("networkPlugin", "none") && !n.Has("podCidr") && !n.Has("podCidrs") {
		n.Delete("podCidr", "podCidrs")
	} else {
		defaultCIDRs(c, "podCidr", "10.244.0.0/16", "fd12:3456:789a::/64")
	}
	n.Default("dnsServiceIP", "10.0.0.10")

	if n.Is("outboundType", "loadBalancer") && n.Is("loadBalancerSku", "standard") {
		profile := n.Ensure("loadBalancerProfile")
		profile.Default("backendPoolType", "nodeIPConfiguration")
		if len(ownOutboundAddresses(profile)) == 0 {
			profile.Default("managedOutboundIPs.count", 1)
		}
	}
	if n.Is("outboundType", "managedNATGateway") {
		n.Default("natGatewayProfile.managedOutboundIPProfile.count", 1)
		n.Default("natGatewayProfile.idleTimeoutInMinutes", 4)
	}
}

func defaultPlugin(c *clusterChange, n arm.Doc) {
	switch {
	case n.Is("networkPlugin", "azure") || n.Is("networkPlugin", "none"):
		c.p.Default("windowsProfile.adminUsername", "azureuser") // only when the plugin is named
	case n.Has("networkPlugin"):
	case c.apiVersion < overlayVersion || c.p.Int("maxAgentPools") == 1:
		n.Set("networkPlugin", "kubenet")
	default:
		n.Set("networkPlugin", "azure")
		n.Default("networkPluginMode", "overlay")
	}
	if c.apiVersion <= "2023-03-01" {
		n.Default("dockerBridgeCidr", "172.17.0.1/16")
	}
}

// defaultCIDRs keeps a CIDR and its list in step, IPv4 first. Where the request changes the single one, that wins.
func defaultCIDRs(c *clusterChange, name, v4, v6 string) {
	n := c.p.Object("networkProfile")
	list := n.Texts(name + "s")
	isV6 := func(cidr string) bool { return strings.Contains(cidr, ":") }
	if i := slices.IndexFunc(list, func(cidr string) bool { return !isV6(cidr) }); i >= 0 {
		v4 = list[i]
	}
	if n.Has(name) && (c.changed("networkProfile."+name) || len(list) == 0) {
		v4 = n.Text(name)
	}
	cidrs := []string{v4}
	if i := slices.IndexFunc(list, isV6); i >= 0 {
		cidrs = append(cidrs, list[i])
	} else if slices.Contains(n.Texts("ipFamilies"), "IPv6") {
		cidrs = append(cidrs, v6)
	}
	n.Set(name, v4)
	n.Set(name+"s", cidrs)
}

// prefixesOf returns the CIDRs at path that parse. A rule refuses the others.
func prefixesOf(doc arm.Doc, path string) []netip.Prefix { return parsePrefixes(doc.Texts(path)) }

func parsePrefixes(texts []string) (prefixes []netip.Prefix) {
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			prefixes = append(prefixes, prefix.Masked())
		}
	}
	return prefixes
}

// ownOutboundAddresses lists the public addresses and prefixes that a user gave the load balancer.
func ownOutboundAddresses(profile arm.Doc) []arm.Doc {
	return slices.Concat(profile.Objects("outboundIPs.publicIPs"), profile.Objects("outboundIPPrefixes.publicIPPrefixes"))
}
