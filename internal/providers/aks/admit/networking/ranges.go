package networking

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/agentpool"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// AddressRanges is the CIDRs of Services and pods.
var AddressRanges = change.Feature{
	Defaults: defaultRanges,
	Rules:    []change.ClusterRule{checkCIDRs, checkDNSAddress},
	SetRules: []change.SetRule{checkPodRoom},
}

var (
	// CIDRMalformed and DNSIPMalformed also answer for the schema's patterns.
	CIDRMalformed  = arm.NewRule("cidr-malformed", 400, "CidrStringParseError", arm.Inferred, "A CIDR does not parse.")
	DNSIPMalformed = arm.NewRule("dns-ip-malformed", 400, "DnsServiceIpParseError", arm.Inferred, "`dnsServiceIP` is not an address.")
	dnsIPOutside   = arm.NewRule("dns-ip-outside", 400, "DnsServiceIpOutOfServiceCidr", arm.Reported,
		"`dnsServiceIP` lies outside the service CIDR.")
	dnsIPFirst = arm.NewRule("dns-ip-first", 400, "DnsServiceIpConflicting", arm.Inferred,
		"`dnsServiceIP` is the address that the API server takes.")
	dnsIPBroadcast = arm.NewRule("dns-ip-broadcast", 400, "DnsBroadcastAddressConflicting", arm.Inferred,
		"`dnsServiceIP` is the broadcast address.")
	podOverService = arm.NewRule("pod-service-overlap", 400, "PodCidrOverlapServiceCidr", arm.Inferred,
		"The pod CIDR overlaps the service CIDR.")
	podCIDRReserved = arm.NewRule("pod-cidr-reserved", 400, "InvalidParameter", arm.Inferred,
		"The pod CIDR overlaps 172.30.0.0/16 or 172.31.0.0/16.")
	serviceTooLarge = arm.NewRule("service-cidr-large", 400, "InvalidParameter", arm.Inferred, "The service CIDR is /12 or larger.")
)

func defaultRanges(c *change.Cluster) {
	n := c.New.Object("networkProfile")
	n.DeleteEmpty("ipFamilies", "podCidrs", "serviceCidrs")
	n.Default("ipFamilies", []string{"IPv4"})
	defaultCIDRs(c, "serviceCidr", model.DefaultServiceCIDR, "fd12:3456:789a:1::/108")
	if isFlat(n) || n.Is("networkPlugin", "none") && !n.Has("podCidr") && !n.Has("podCidrs") {
		n.Delete("podCidr", "podCidrs")
	} else {
		defaultCIDRs(c, "podCidr", "10.244.0.0/16", "fd12:3456:789a::/64")
	}
	n.Default("dnsServiceIP", "10.0.0.10")
}

// defaultCIDRs keeps a CIDR and its list in step, IPv4 first. Where the request changes the single one, that wins.
func defaultCIDRs(c *change.Cluster, name, v4, v6 string) {
	n := c.New.Object("networkProfile")
	list := n.Texts(name + "s")
	isV6 := func(cidr string) bool { return strings.Contains(cidr, ":") }
	if i := slices.IndexFunc(list, func(cidr string) bool { return !isV6(cidr) }); i >= 0 {
		v4 = list[i]
	}
	if n.Has(name) && (c.Changed("networkProfile."+name) || len(list) == 0) {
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

var reservedForAKS = netip.MustParsePrefix("172.30.0.0/15")

func checkCIDRs(c *change.Cluster) error {
	n := c.New.Object("networkProfile")
	for _, list := range [][2]string{{"serviceCidrs", "networkProfile.serviceCIDR"}, {"podCidrs", "networkProfile.podCIDR"}} {
		for i, text := range n.Texts(list[0]) {
			if prefix, err := netip.ParsePrefix(text); err != nil || prefix.Addr().Is4() != (i == 0) {
				return CIDRMalformed.Refuse(list[1], "%q is not a CIDR such as 10.244.0.0/16.", text)
			}
		}
	}
	services := model.PrefixesAt(n, "serviceCidrs")
	if services[0].Bits() <= 12 {
		return serviceTooLarge.Refuse("networkProfile.serviceCIDR",
			"The service CIDR %s is too large; it must be /13 or smaller.", services[0])
	}
	for _, pods := range model.PrefixesAt(n, "podCidrs") {
		if i := slices.IndexFunc(services, pods.Overlaps); i >= 0 {
			return podOverService.Refuse("networkProfile.podCIDR", "The pod CIDR %s overlaps the service CIDR %s.", pods, services[i])
		}
		if pods.Overlaps(reservedForAKS) {
			return podCIDRReserved.Refuse("networkProfile.podCIDR",
				"The pod CIDR %s overlaps %s, which AKS keeps for itself.", pods, reservedForAKS)
		}
	}
	// A pod CIDR may grow, or change with the plugin. Otherwise nodes would be left outside it.
	before, after := model.PrefixesAt(c.Old, "networkProfile.podCidrs"), model.PrefixesAt(n, "podCidrs")
	if len(before) > 0 && len(after) > 0 && !c.Changed("networkProfile.networkPlugin") &&
		(after[0].Bits() > before[0].Bits() || !after[0].Overlaps(before[0])) {
		return c.KeepFixed([2]string{"networkProfile.podCidr", "networkProfile.podCIDR"})
	}
	return nil
}

func checkDNSAddress(c *change.Cluster) error {
	const target = "networkProfile.dnsServiceIP"
	services := model.PrefixesAt(c.New, "networkProfile.serviceCidrs")[0]
	address, err := netip.ParseAddr(c.New.Text(target))
	switch {
	case err != nil:
		return DNSIPMalformed.Refuse(target, "dnsServiceIP is %q; it must be an address such as 10.0.0.10.", c.New.Text(target))
	case !services.Contains(address):
		return dnsIPOutside.Refuse(target, "dnsServiceIP %s must lie inside the service CIDR %s.", address, services)
	case address == services.Addr() || address == services.Addr().Next():
		return dnsIPFirst.Refuse(target, "dnsServiceIP %s must come after %s, which the API server takes.", address, services.Addr().Next())
	case !services.Contains(address.Next()):
		return dnsIPBroadcast.Refuse(target, "dnsServiceIP %s is the broadcast address of %s. Choose a lower one.", address, services)
	}
	return nil
}

func checkPodRoom(c *change.PoolSet) error {
	for _, cidr := range c.Cluster.Network.PodCIDRs {
		if nodes, room := c.Total(model.PoolSettings.Most), agentpool.NodeRangesIn(cidr); nodes > room {
			return agentpool.PodCIDRTooSmall.Refuse("networkProfile.podCIDR",
				"Each node takes a /%d of the pod CIDR, so %s holds %d nodes, not %d. Use a larger podCidr.",
				agentpool.NodeRangeBits(cidr), cidr, room, nodes)
		}
	}
	return nil
}
