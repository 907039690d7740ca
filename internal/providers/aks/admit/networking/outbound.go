package networking

import (
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// Outbound is the way out of the cluster.
var Outbound = change.Feature{
	Defaults: defaultOutbound,
	Rules:    []change.ClusterRule{checkLoadBalancer},
	SetRules: []change.SetRule{checkOutbound, checkPorts},
}

const portsPerAddress = 64000

var (
	portsMultiple = arm.NewRule("lb-ports-multiple", 400,
		"LoadBalancerProfileAllocatedOutboundPortsMustBeMultipleOfEight", arm.Inferred, "`allocatedOutboundPorts` is not a multiple of 8.")
	// IdleTimeout answers for the schema's limits.
	IdleTimeout = arm.NewRule("lb-idle-timeout", 400, "InvalidLoadBalancerProfileIdleTimeoutInMinutes", arm.Inferred,
		"`idleTimeoutInMinutes` is outside 4 to 120.")
	basicBalancer = arm.NewRule("lb-basic-create", 400, "InvalidParameter", arm.Inferred,
		"A cluster takes the Basic load balancer, at any api-version after 2020-01-01.")
	natWithoutSubnet = arm.NewRule("nat-user-managed-vnet", 400,
		"UserAssignedNATGatewayWithManagedVNetNotAllowed", arm.Reported, "A NAT gateway of the user's without a subnet of the user's.")
	udrWithoutSubnet = arm.NewRule("udr-without-subnet", 400, "InvalidParameter", arm.Inferred,
		"User-defined routing without a subnet of the user's.")
	portsExceeded = arm.NewRule("lb-ports-exceeded", 400, "InvalidLoadBalancerProfileAllocatedOutboundPorts",
		arm.Reported, "Nodes with surge, times `allocatedOutboundPorts`, exceeds 64,000 for each outbound address.")
)

func defaultOutbound(c *change.Cluster) {
	n := c.New.Object("networkProfile")
	n.Default("loadBalancerSku", "standard")
	n.Default("outboundType", "loadBalancer")
	if n.Is("loadBalancerSku", "standard") {
		profile := n.Ensure("loadBalancerProfile")
		profile.Default("backendPoolType", "nodeIPConfiguration")
		if !n.Is("outboundType", "loadBalancer") && !c.Creating() && c.Changed("networkProfile.outboundType") {
			profile.Delete("managedOutboundIPs", "outboundIPs", "outboundIPPrefixes", "allocatedOutboundPorts", "idleTimeoutInMinutes")
		} else if n.Is("outboundType", "loadBalancer") && len(OwnOutboundAddresses(profile)) == 0 {
			profile.Default("managedOutboundIPs.count", 1)
			if slices.Contains(n.Texts("ipFamilies"), "IPv6") {
				profile.Default("managedOutboundIPs.countIPv6", 1)
			}
		}
	}
	if n.Is("outboundType", "managedNATGateway") {
		n.Default("natGatewayProfile.managedOutboundIPProfile.count", 1)
		n.Default("natGatewayProfile.idleTimeoutInMinutes", 4)
	}
}

// OwnOutboundAddresses lists the public addresses and prefixes that a user gave the load balancer.
func OwnOutboundAddresses(profile arm.Doc) []arm.Doc {
	return slices.Concat(profile.Objects("outboundIPs.publicIPs"), profile.Objects("outboundIPPrefixes.publicIPPrefixes"))
}

func checkLoadBalancer(c *change.Cluster) error {
	const sku, ports = "networkProfile.loadBalancerSku", "networkProfile.loadBalancerProfile.allocatedOutboundPorts"
	if c.New.Is(sku, "basic") && c.Changed(sku) && (c.APIVersion > change.ReferenceVersion || !c.Creating()) {
		return basicBalancer.Refuse(sku, "The Basic load balancer is retired. Use standard.")
	}
	if c.New.Int(ports)%8 != 0 {
		return portsMultiple.Refuse(ports, "allocatedOutboundPorts is %d; it must be a multiple of 8.", c.New.Int(ports))
	}
	return nil
}

func checkOutbound(c *change.PoolSet) error {
	const target = "networkProfile.outboundType"
	for _, pool := range c.Pools {
		switch subnet := c.View.Get(pool.NodeSubnet); {
		case c.Network.Is("outboundType", "userAssignedNATGateway") && subnet == nil:
			return natWithoutSubnet.Refuse(target, "userAssignedNATGateway needs a vnetSubnetID on the pool %q.", pool.ID.Name())
		case c.Network.Is("outboundType", "userDefinedRouting") && subnet == nil:
			return udrWithoutSubnet.Refuse(target,
				"userDefinedRouting needs the pool %q to be in a subnet that has a route table.", pool.ID.Name())
		}
	}
	return nil
}

func checkPorts(c *change.PoolSet) error {
	profile := c.Network.Object("loadBalancerProfile")
	if profile.Has("outboundIPPrefixes.publicIPPrefixes") {
		return nil // a prefix is only stored, so its size is unknown
	}
	nodes := c.Total(func(pool model.PoolSettings) int {
		extra, _ := pool.Surge(pool.Most())
		return pool.Most() + extra
	})
	addresses := max(profile.Int("managedOutboundIPs.count")+len(profile.Objects("outboundIPs.publicIPs")), 1)
	if ports := profile.Int("allocatedOutboundPorts"); nodes*ports > addresses*portsPerAddress {
		return portsExceeded.Refuse("networkProfile.loadBalancerProfile.allocatedOutboundPorts",
			"%d nodes, with surge, need %d ports at %d each; %d outbound addresses have %d.", nodes, nodes*ports, ports,
			addresses, addresses*portsPerAddress)
	}
	return nil
}
