package admit

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var outbound = feature{
	defaults: defaultOutbound,
	rules:    []clusterRule{checkLoadBalancer},
	setRules: []setRule{checkOutbound, checkPorts},
}

const portsPerAddress = 64000

var (
	portsMultiple = arm.NewRule("lb-ports-multiple", 400,
		"LoadBalancerProfileAllocatedOutboundPortsMustBeMultipleOfEight", arm.Inferred, "`allocatedOutboundPorts` is not a multiple of 8.")
	idleTimeout = arm.NewRule("lb-idle-timeout", 400, "InvalidLoadBalancerProfileIdleTimeoutInMinutes", arm.Inferred,
		"`idleTimeoutInMinutes` is outside 4 to 120.")
	basicBalancer = arm.NewRule("lb-basic-create", 400, "InvalidParameter", arm.Inferred,
		"A cluster takes the Basic load balancer, at any api-version after 2020-01-01.")
	natWithoutSubnet = arm.NewRule("nat-user-managed-vnet", 400,
		"UserAssignedNATGatewayWithManagedVNetNotAllowed", arm.Inferred, "A NAT gateway of the user's without a subnet of the user's.")
	udrWithoutSubnet = arm.NewRule("udr-without-subnet", 400, "InvalidParameter", arm.Inferred,
		"User-defined routing without a subnet that has a route table.")
	portsExceeded = arm.NewRule("lb-ports-exceeded", 400, "InvalidLoadBalancerProfileAllocatedOutboundPorts",
		arm.Reported, "Nodes with surge, times `allocatedOutboundPorts`, exceeds 64,000 for each outbound address.")
)

func defaultOutbound(c *clusterChange) {
	n := c.p.Object("networkProfile")
	n.Default("loadBalancerSku", "standard")
	n.Default("outboundType", "loadBalancer")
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

// ownOutboundAddresses lists the public addresses and prefixes that a user gave the load balancer.
func ownOutboundAddresses(profile arm.Doc) []arm.Doc {
	return slices.Concat(profile.Objects("outboundIPs.publicIPs"), profile.Objects("outboundIPPrefixes.publicIPPrefixes"))
}

func checkLoadBalancer(c *clusterChange) error {
	const sku, ports = "networkProfile.loadBalancerSku", "networkProfile.loadBalancerProfile.allocatedOutboundPorts"
	if c.p.Is(sku, "basic") && c.changed(sku) && (c.apiVersion > ReferenceVersion || !c.creating()) {
		return basicBalancer.Refuse(sku, "The Basic load balancer is retired. Use standard.")
	}
	if c.p.Int(ports)%8 != 0 {
		return portsMultiple.Refuse(ports, "allocatedOutboundPorts is %d; it must be a multiple of 8.", c.p.Int(ports))
	}
	return nil
}

func checkOutbound(c *poolSet) error {
	const target = "networkProfile.outboundType"
	for _, pool := range c.pools {
		switch subnet := c.view.Get(pool.NodeSubnet); {
		case c.network.Is("outboundType", "userAssignedNATGateway") && subnet == nil:
			return natWithoutSubnet.Refuse(target, "userAssignedNATGateway needs a vnetSubnetID on the pool %q.", pool.ID.Name())
		case c.network.Is("outboundType", "userDefinedRouting") && (subnet == nil || !subnet.Body.Has("properties.routeTable.id")):
			return udrWithoutSubnet.Refuse(target,
				"userDefinedRouting needs the pool %q to be in a subnet that has a route table.", pool.ID.Name())
		}
	}
	return nil
}

func checkPorts(c *poolSet) error {
	profile := c.network.Object("loadBalancerProfile")
	if profile.Has("outboundIPPrefixes.publicIPPrefixes") {
		return nil // a prefix is only stored, so its size is unknown
	}
	nodes := c.total(func(pool model.PoolSettings) int {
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

func (g *nodeGroup) giveOutboundAddresses(c *clusterChange) error {
	const networkVersion = "2025-01-01"
	network := c.p.Object("networkProfile")
	network.Delete("loadBalancerProfile.effectiveOutboundIPs", "natGatewayProfile.effectiveOutboundIPs")
	profile, count := network.Object("loadBalancerProfile"), network.Int("loadBalancerProfile.managedOutboundIPs.count")
	if network.Is("outboundType", "managedNATGateway") {
		profile, count = network.Object("natGatewayProfile"), network.Int("natGatewayProfile.managedOutboundIPProfile.count")
	} else if profile == nil || !network.Is("outboundType", "loadBalancer") {
		return nil
	}
	effective := append([]arm.Doc{}, ownOutboundAddresses(profile)...)
	for i := range count {
		name := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, g.w.New.UID, i)).String()
		body := arm.Doc{"properties": arm.Doc{"publicIPAllocationMethod": "Static"}}
		address, err := g.ensure(arm.PublicAddressType, name, networkVersion, body)
		if err != nil {
			return err
		}
		effective = append(effective, arm.Doc{"id": string(address.ID)})
	}
	profile.Set("effectiveOutboundIPs", effective)
	return nil
}
