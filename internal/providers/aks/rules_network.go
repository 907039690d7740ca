package aks

import (
	"net/netip"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
)

var (
	cidrMalformed   = arm.NewRule("cidr-malformed", 400, "CidrStringParseError", arm.Inferred, "A CIDR does not parse.")
	dnsIPMalformed  = arm.NewRule("dns-ip-malformed", 400, "DnsServiceIpParseError", arm.Inferred, "`dnsServiceIP` is not an address.")
	dnsIPOutside    = arm.NewRule("dns-ip-outside", 400, "DnsServiceIpOutOfServiceCidr", arm.Reported, "`dnsServiceIP` lies outside the service CIDR.")
	dnsIPFirst      = arm.NewRule("dns-ip-first", 400, "DnsServiceIpConflicting", arm.Inferred, "`dnsServiceIP` is the address that the API server takes.")
	dnsIPBroadcast  = arm.NewRule("dns-ip-broadcast", 400, "DnsBroadcastAddressConflicting", arm.Inferred, "`dnsServiceIP` is the broadcast address.")
	podOverService  = arm.NewRule("pod-service-overlap", 400, "PodCidrOverlapServiceCidr", arm.Inferred, "The pod CIDR overlaps the service CIDR.")
	podCIDRReserved = arm.NewRule("pod-cidr-reserved", 400, "InvalidParameter", arm.Inferred, "The pod CIDR overlaps 172.30.0.0/16 or 172.31.0.0/16.")
	serviceTooLarge = arm.NewRule("service-cidr-large", 400, "InvalidParameter", arm.Inferred, "The service CIDR is /12 or larger.")
	policyKubenet   = arm.NewRule("policy-azure-kubenet", 400, "NetworkPolicyAzureNotSupportedForKubenet", arm.Reported, "Network policy `azure` with kubenet.")
	policyNoPlugin  = arm.NewRule("policy-plugin-none", 400, "NetworkPolicyNotSupportedForNone", arm.Inferred, "A network policy with plugin `none`.")
	ciliumPolicy    = arm.NewRule("cilium-policy", 400, "BadRequest", arm.Reported, "The Cilium dataplane with another network policy.").WithSubcode("CiliumDataplaneRequiresNetworkPolicyCilium")
	overlayPlugin   = arm.NewRule("overlay-kubenet", 400, "UnsupportedNetworkPluginModeWithNetworkPlugin", arm.Reported, "Overlay mode without plugin `azure`.")
	portsMultiple   = arm.NewRule("lb-ports-multiple", 400, "LoadBalancerProfileAllocatedOutboundPortsMustBeMultipleOfEight", arm.Inferred, "`allocatedOutboundPorts` is not a multiple of 8.")
	idleTimeout     = arm.NewRule("lb-idle-timeout", 400, "InvalidLoadBalancerProfileIdleTimeoutInMinutes", arm.Inferred, "`idleTimeoutInMinutes` is outside 4 to 120.")
	basicBalancer   = arm.NewRule("lb-basic-create", 400, "InvalidParameter", arm.Inferred, "A cluster takes the Basic load balancer, at any api-version after 2020-01-01.")
)

var networkRules = []func(*clusterChange) error{checkPlugin, checkCIDRs, checkDNSAddress, checkLoadBalancer}

func checkPlugin(c *clusterChange) error {
	n := c.p.Object("networkProfile")
	plugin, policy := n.Text("networkPlugin"), n.Text("networkPolicy")
	switch {
	case isOverlay(n) && plugin != "azure":
		return overlayPlugin.Refuse("networkProfile.networkPluginMode", "Overlay mode needs networkPlugin azure, not %s.", plugin)
	case plugin == "kubenet" && policy == "azure":
		return policyKubenet.Refuse("networkProfile.networkPolicy", "Network policy azure needs networkPlugin azure. With kubenet, use calico.")
	case plugin == "none" && policy != "none":
		return policyNoPlugin.Refuse("networkProfile.networkPolicy", "With networkPlugin none, the network policy must be none, not %s.", policy)
	case n.Is("networkDataplane", "cilium") && policy != "cilium":
		return ciliumPolicy.Refuse("networkProfile.networkPolicy", "The Cilium dataplane needs networkPolicy cilium, not %s.", policy)
	}
	return nil
}

var reservedForAKS = netip.MustParsePrefix("172.30.0.0/15")

func checkCIDRs(c *clusterChange) error {
	n := c.p.Object("networkProfile")
	for _, list := range [][2]string{{"serviceCidrs", "networkProfile.serviceCIDR"}, {"podCidrs", "networkProfile.podCIDR"}} {
		for i, text := range n.Texts(list[0]) {
			if prefix, err := netip.ParsePrefix(text); err != nil || prefix.Addr().Is4() != (i == 0) {
				return cidrMalformed.Refuse(list[1], "%q is not a CIDR such as 10.244.0.0/16.", text)
			}
		}
	}
	services := prefixesOf(n, "serviceCidrs")
	if services[0].Bits() <= 12 {
		return serviceTooLarge.Refuse("networkProfile.serviceCIDR", "The service CIDR %s is too large; it must be /13 or smaller.", services[0])
	}
	for _, pods := range prefixesOf(n, "podCidrs") {
		if i := slices.IndexFunc(services, pods.Overlaps); i >= 0 {
			return podOverService.Refuse("networkProfile.podCIDR", "The pod CIDR %s overlaps the service CIDR %s.", pods, services[i])
		}
		if pods.Overlaps(reservedForAKS) {
			return podCIDRReserved.Refuse("networkProfile.podCIDR", "The pod CIDR %s overlaps %s, which AKS keeps for itself.", pods, reservedForAKS)
		}
	}
	// A pod CIDR may grow, or change with the plugin. Otherwise nodes would be left outside it.
	before, after := prefixesOf(c.old, "networkProfile.podCidrs"), prefixesOf(n, "podCidrs")
	if len(before) > 0 && len(after) > 0 && !c.changed("networkProfile.networkPlugin") && (after[0].Bits() > before[0].Bits() || !after[0].Overlaps(before[0])) {
		return c.keepFixed([2]string{"networkProfile.podCidr", "networkProfile.podCIDR"})
	}
	return nil
}

func checkDNSAddress(c *clusterChange) error {
	const target = "networkProfile.dnsServiceIP"
	services := prefixesOf(c.p, "networkProfile.serviceCidrs")[0]
	address, err := netip.ParseAddr(c.p.Text(target))
	switch {
	case err != nil:
		return dnsIPMalformed.Refuse(target, "dnsServiceIP is %q; it must be an address such as 10.0.0.10.", c.p.Text(target))
	case !services.Contains(address):
		return dnsIPOutside.Refuse(target, "dnsServiceIP %s must lie inside the service CIDR %s.", address, services)
	case address == services.Addr() || address == services.Addr().Next():
		return dnsIPFirst.Refuse(target, "dnsServiceIP %s must come after %s, which the API server takes.", address, services.Addr().Next())
	case !services.Contains(address.Next()):
		return dnsIPBroadcast.Refuse(target, "dnsServiceIP %s is the broadcast address of %s. Choose a lower one.", address, services)
	}
	return nil
}

func checkLoadBalancer(c *clusterChange) error {
	const sku, ports = "networkProfile.loadBalancerSku", "networkProfile.loadBalancerProfile.allocatedOutboundPorts"
	if c.p.Is(sku, "basic") && c.changed(sku) && (c.apiVersion > referenceVersion || !c.creating()) {
		return basicBalancer.Refuse(sku, "The Basic load balancer is retired. Use standard.")
	}
	if c.p.Int(ports)%8 != 0 {
		return portsMultiple.Refuse(ports, "allocatedOutboundPorts is %d; it must be a multiple of 8.", c.p.Int(ports))
	}
	return nil
}
