package aks

import (
	"net/netip"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// The rules here look at all of a cluster's pools together, and at the networks that they use.

const (
	maxPools        = 100
	maxClusterNodes = 5000
	portsPerAddress = 64000
	subnetType      = "Microsoft.Network/virtualNetworks/subnets"
)

var (
	systemRequired    = arm.NewRule("system-pool-required", 400, "MustDefineAtLeastOneSystemPool", arm.Reported, "No pool has the mode System, which is not the default.")
	poolLimit         = arm.NewRule("pool-limit", 400, "InvalidParameter", arm.Inferred, "A cluster has more than 100 pools or 5,000 nodes, or a second pool beside an availability set.")
	basicManyPools    = arm.NewRule("lb-basic-multi-pool", 400, "SLBRequiredForMultipleAgentPools", arm.Inferred, "A second pool behind a Basic load balancer.")
	natWithoutSubnet  = arm.NewRule("nat-user-managed-vnet", 400, "UserAssignedNATGatewayWithManagedVNetNotAllowed", arm.Inferred, "A NAT gateway of the user's without a subnet of the user's.")
	udrWithoutSubnet  = arm.NewRule("udr-without-subnet", 400, "InvalidParameter", arm.Inferred, "User-defined routing without a subnet that has a route table.")
	subnetMissing     = arm.NewRule("subnet-missing", 400, "SubnetNotFound", arm.Inferred, "A pool's subnet does not exist, or lies in another region.")
	serviceOverSubnet = arm.NewRule("service-subnet-overlap", 400, "ServiceCidrOverlapExistingSubnetsCidr", arm.Reported, "The service CIDR overlaps any subnet of the cluster's network.")
	podOverNetwork    = arm.NewRule("pod-vnet-overlap", 400, "NetworkProfileCIDROverlapVNET", arm.Reported, "An overlay's pod CIDR overlaps the network, or kubenet's overlaps the subnet.")
	subnetTooSmall    = arm.NewRule("subnet-too-small", 400, "InsufficientSubnetSize", arm.Reported, "With flat Azure CNI, nodes times (`maxPods` + 1) exceeds the subnet. Surge nodes count in an upgrade.")
	podCIDRTooSmall   = arm.NewRule("pod-cidr-too-small", 400, "InsufficientSubnetSize", arm.Reported, "The pod CIDR does not hold a /24 for each node, counting `maxCount`.")
	portsExceeded     = arm.NewRule("lb-ports-exceeded", 400, "InvalidLoadBalancerProfileAllocatedOutboundPorts", arm.Reported, "Nodes with surge, times `allocatedOutboundPorts`, exceeds 64,000 for each outbound address.")
)

type clusterPools struct {
	view         *resource.View
	cluster      *resource.Record
	network      arm.Doc
	pools        []*resource.Record
	controlPlane string
}

func checkPools(view *resource.View, cluster *resource.Record, controlPlane string) error {
	c := &clusterPools{view, cluster, properties(cluster).Object("networkProfile"), poolsOf(view, cluster.ID), controlPlane}
	return check(c, checkPoolSet, checkSubnets, checkOutbound, checkSubnetRoom, checkPodRoom, checkPorts)
}

func tooManyPools(count, limit int) error {
	return poolLimit.Refuse("agentPoolProfiles", "The cluster would have %d pools; it may have %d.", count, limit)
}

func (c *clusterPools) total(count func(arm.Doc) int) (sum int) {
	for _, pool := range c.pools {
		sum += count(properties(pool))
	}
	return sum
}

func checkPoolSet(c *clusterPools) error {
	limit := properties(c.cluster).Int("maxAgentPools")
	if slices.ContainsFunc(c.pools, func(pool *resource.Record) bool { return properties(pool).Is("type", availabilitySet) }) {
		limit = 1
	}
	switch {
	case !hasSystemPool(c.view, c.cluster.ID, ""):
		return systemRequired.Refuse("agentPoolProfiles", `At least one Linux pool must have "mode": "System".`)
	case len(c.pools) > 1 && c.network.Is("loadBalancerSku", "basic"):
		return basicManyPools.Refuse("agentPoolProfiles", "More than one pool needs the standard load balancer.")
	case len(c.pools) > limit:
		return tooManyPools(len(c.pools), limit)
	case c.total(mostNodes) > maxClusterNodes:
		return poolLimit.Refuse("agentPoolProfile.count", "The cluster could reach %d nodes; it may have %d.", c.total(mostNodes), maxClusterNodes)
	}
	for _, pool := range c.pools {
		if err := checkSkew(pool, c.controlPlane); err != nil {
			return err
		}
	}
	return nil
}

func checkSubnets(c *clusterPools) error {
	checked := map[string]bool{}
	for _, pool := range c.pools {
		for _, id := range pool.Uses {
			if checked[id.Key()] {
				continue
			}
			checked[id.Key()] = true
			if err := c.checkSubnet(id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *clusterPools) checkSubnet(id arm.ID) error {
	const target = "agentPoolProfile.vnetSubnetID"
	subnet, network := c.view.Get(id), c.view.Get(id.Parent())
	if !subnet.Is(subnetType) {
		return subnetMissing.Refuse(target, "There is no subnet %s.", id)
	}
	if here, there := c.cluster.Body.Text("location"), network.Body.Text("location"); here != there {
		return subnetMissing.Refuse(target, "The subnet %q is in %s, and the cluster in %s.", id.Name(), there, here)
	}
	for _, other := range c.view.List(subnetType, network.ID) {
		if a, b, found := overlap(prefixesOf(c.network, "serviceCidrs"), subnetRanges(other)); found {
			return serviceOverSubnet.Refuse("networkProfile.serviceCIDR", "The service CIDR %s overlaps %s of subnet %q. Set another serviceCidr and dnsServiceIP.", a, b, other.ID.Name())
		}
	}
	taken := subnetRanges(subnet)
	if isOverlay(c.network) {
		taken = prefixesOf(network.Body, "properties.addressSpace.addressPrefixes")
	}
	if a, b, found := overlap(prefixesOf(c.network, "podCidrs"), taken); found {
		return podOverNetwork.Refuse("networkProfile.podCIDR", "The pod CIDR %s overlaps %s of network %q. Set another podCidr.", a, b, network.ID.Name())
	}
	return nil
}

func subnetRanges(subnet *resource.Record) []netip.Prefix {
	return parsePrefixes(arm.SubnetPrefixes(subnet.Body))
}

func overlap(these, those []netip.Prefix) (a, b netip.Prefix, found bool) {
	for _, a := range these {
		if i := slices.IndexFunc(those, a.Overlaps); i >= 0 {
			return a, those[i], true
		}
	}
	return a, b, false
}

func checkOutbound(c *clusterPools) error {
	const target = "networkProfile.outboundType"
	for _, pool := range c.pools {
		switch subnet := c.view.Get(subnetOf(properties(pool), "vnetSubnetID")); {
		case c.network.Is("outboundType", "userAssignedNATGateway") && subnet == nil:
			return natWithoutSubnet.Refuse(target, "userAssignedNATGateway needs a vnetSubnetID on the pool %q.", pool.ID.Name())
		case c.network.Is("outboundType", "userDefinedRouting") && (subnet == nil || !subnet.Body.Has("properties.routeTable.id")):
			return udrWithoutSubnet.Refuse(target, "userDefinedRouting needs the pool %q to be in a subnet that has a route table.", pool.ID.Name())
		}
	}
	return nil
}

func checkSubnetRoom(c *clusterPools) error {
	if !isFlat(c.network) {
		return nil
	}
	checked := map[string]bool{}
	for _, pool := range c.pools {
		for _, id := range pool.Uses {
			if !checked[id.Key()] && pool.State != resource.Succeeded {
				checked[id.Key()] = true
				if needed, room := demandOn(c.view, id), usableAddresses(subnetRanges(c.view.Get(id))); needed > room {
					return subnetTooSmall.Refuse("agentPoolProfile.count",
						"The pools in subnet %q need %d addresses, one for each node and each of its maxPods, with surge nodes in an upgrade. It has %d.", id.Name(), needed, room)
				}
			}
		}
	}
	return nil
}

// demandOn counts the addresses that all clusters' pools need in a subnet.
func demandOn(view *resource.View, subnet arm.ID) (needed int) {
	for _, pool := range view.List(poolType, "") {
		p := properties(pool)
		count := nodeCount(p)
		if extra, _ := surge(p, count); pool.State == upgrading {
			count += extra
		}
		if subnetOf(p, "vnetSubnetID").Is(subnet) {
			needed += count
		}
		if podSubnetOf(p).Is(subnet) && isFlat(properties(view.Get(pool.ID.Parent())).Object("networkProfile")) {
			needed += count * p.Int("maxPods")
		}
	}
	return needed
}

func checkPodRoom(c *clusterPools) error {
	for _, cidr := range prefixesOf(c.network, "podCidrs") {
		if nodes, room := c.total(mostNodes), nodeRangesIn(cidr); nodes > room {
			return podCIDRTooSmall.Refuse("networkProfile.podCIDR", "Each node takes a /%d of the pod CIDR, so %s holds %d nodes, not %d. Use a larger podCidr.", nodeRangeBits(cidr), cidr, room, nodes)
		}
	}
	return nil
}

func checkPorts(c *clusterPools) error {
	profile := c.network.Object("loadBalancerProfile")
	if profile.Has("outboundIPPrefixes.publicIPPrefixes") {
		return nil // a prefix is only stored, so its size is unknown
	}
	nodes := c.total(func(p arm.Doc) int {
		extra, _ := surge(p, mostNodes(p))
		return mostNodes(p) + extra
	})
	addresses := max(profile.Int("managedOutboundIPs.count")+len(profile.Objects("outboundIPs.publicIPs")), 1)
	if ports := profile.Int("allocatedOutboundPorts"); nodes*ports > addresses*portsPerAddress {
		return portsExceeded.Refuse("networkProfile.loadBalancerProfile.allocatedOutboundPorts",
			"%d nodes, with surge, need %d ports at %d each; %d outbound addresses have %d.", nodes, nodes*ports, ports, addresses, addresses*portsPerAddress)
	}
	return nil
}
