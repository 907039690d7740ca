package aks

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"net/netip"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var subnetFull = arm.NewRule("subnet-full", 200, "SubnetIsFull", arm.Reported, "A subnet runs out of addresses while nodes are added.")

// managedNetwork is where the nodes of a pool without a subnet live. Each cluster has its own.
var managedNetwork = netip.MustParsePrefix("10.224.0.0/12")

var fallbackPodCIDR = netip.MustParsePrefix("100.64.0.0/10")

// Azure keeps the first four and the last address of each range.
const reservedFirst, reservedLast = 4, 1

// subnetOf returns "/" for the managed network.
func subnetOf(pool arm.Doc, path string) arm.ID { return arm.CleanID(pool.Text(path)) }

// podSubnetOf is where a pool's pods take their addresses, if its network is flat.
func podSubnetOf(pool arm.Doc) arm.ID {
	return arm.CleanID(cmp.Or(pool.Text("podSubnetID"), pool.Text("vnetSubnetID")))
}

func usableAddresses(ranges []netip.Prefix) (count int) {
	for _, prefix := range ranges {
		if prefix.Addr().Is4() {
			count += 1<<(32-prefix.Bits()) - reservedFirst - reservedLast
		}
	}
	return count
}

// block is the IPv4 addresses from first up to, and without, end.
type block struct{ first, end int64 }

func blockAt(address netip.Addr, size int) block {
	first := int64(binary.BigEndian.Uint32(address.AsSlice()))
	return block{first, first + int64(size)}
}

// freeBlocks returns what no machine of any cluster holds in a subnet.
func freeBlocks(view *resource.View, cluster, subnet arm.ID) (free []block) {
	ranges, users := []netip.Prefix{managedNetwork}, cluster
	if record := view.Get(subnet); record != nil {
		ranges, users = subnetRanges(record), ""
	}
	var used []block
	for _, pool := range view.List(poolType, users) {
		p := properties(pool)
		nodesHere, podsHere := subnetOf(p, "vnetSubnetID").Is(subnet), podSubnetOf(p).Is(subnet)
		if !nodesHere && !podsHere {
			continue
		}
		for _, m := range poolOf(pool).Machines {
			if nodesHere {
				used = append(used, blockAt(m.Address, 1))
			}
			if podsHere && m.FirstPodAddress.IsValid() {
				used = append(used, blockAt(m.FirstPodAddress, p.Int("maxPods")))
			}
		}
	}
	slices.SortFunc(used, func(a, b block) int { return cmp.Compare(a.first, b.first) })
	for _, prefix := range ranges {
		if !prefix.Addr().Is4() {
			continue
		}
		rest := blockAt(prefix.Addr(), 1<<(32-prefix.Bits())-reservedLast)
		rest.first += reservedFirst
		for _, taken := range used {
			if taken.end > rest.first && taken.first < rest.end {
				free, rest.first = append(free, block{rest.first, taken.first}), taken.end
			}
		}
		free = append(free, rest)
	}
	return slices.DeleteFunc(free, func(b block) bool { return b.first >= b.end })
}

// Each node takes a /24 of an IPv4 pod CIDR, and a /112 of an IPv6 one.
func nodeRangeBits(cidr netip.Prefix) int {
	if cidr.Addr().Is4() {
		return 24
	}
	return 112
}

func nodeRangesIn(cidr netip.Prefix) int {
	if spare := nodeRangeBits(cidr) - cidr.Bits(); spare >= 0 {
		return 1 << min(spare, 24)
	}
	return 0
}

func nodeRange(cidr netip.Prefix, index int) netip.Prefix {
	bytes, bits := cidr.Addr().AsSlice(), nodeRangeBits(cidr)
	offset := new(big.Int).Lsh(big.NewInt(int64(index)), uint(cidr.Addr().BitLen()-bits))
	address, _ := netip.AddrFromSlice(offset.Add(offset, new(big.Int).SetBytes(bytes)).FillBytes(bytes))
	return netip.PrefixFrom(address, bits)
}

// addresser gives a pool's new machines addresses that no stored machine has.
type addresser struct {
	view          *resource.View
	cluster, pool *resource.Record
	free          map[string][]block // by subnet
	usedRanges    map[netip.Prefix]bool
	nextRange     int
}

func newAddresser(view *resource.View, cluster, pool *resource.Record) *addresser {
	return &addresser{view: view, cluster: cluster, pool: pool, free: map[string][]block{}}
}

func (a *addresser) assign(m *machine) (err error) {
	p := properties(a.pool)
	if m.Address, err = a.take(subnetOf(p, "vnetSubnetID"), 1); err != nil {
		return err
	}
	network := properties(a.cluster).Object("networkProfile")
	if isFlat(network) {
		m.FirstPodAddress, err = a.take(podSubnetOf(p), p.Int("maxPods"))
		return err
	}
	cidrs := prefixesOf(network, "podCidrs")
	if len(cidrs) == 0 { // a plugin of the user's would choose; simulated pods still need addresses
		cidrs = []netip.Prefix{fallbackPodCIDR}
	}
	m.PodCIDRs, err = a.takeRanges(cidrs)
	return err
}

func (a *addresser) take(subnet arm.ID, size int) (netip.Addr, error) {
	free, known := a.free[subnet.Key()]
	if !known {
		free = freeBlocks(a.view, a.cluster.ID, subnet)
		a.free[subnet.Key()] = free
	}
	for i := range free {
		if first := free[i].first; free[i].end-first >= int64(size) {
			free[i].first += int64(size)
			return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(first)))), nil
		}
	}
	return netip.Addr{}, subnetFull.Refuse("", "The subnet %q has no room for the %d addresses that another node of pool %q needs.", subnet.Name(), size, a.pool.ID.Name())
}

func (a *addresser) takeRanges(cidrs []netip.Prefix) (ranges []netip.Prefix, err error) {
	if a.usedRanges == nil {
		a.usedRanges = map[netip.Prefix]bool{}
		for _, pool := range a.view.List(poolType, a.cluster.ID) {
			for _, m := range poolOf(pool).Machines {
				for _, used := range m.PodCIDRs {
					a.usedRanges[used] = true
				}
			}
		}
	}
	for a.nextRange < nodeRangesIn(cidrs[0]) && a.usedRanges[nodeRange(cidrs[0], a.nextRange)] {
		a.nextRange++
	}
	for _, cidr := range cidrs {
		if a.nextRange >= nodeRangesIn(cidr) {
			return nil, podCIDRTooSmall.Refuse("networkProfile.podCIDR", "The pod CIDR %s has no range left for another node of pool %q.", cidr, a.pool.ID.Name())
		}
		ranges = append(ranges, nodeRange(cidr, a.nextRange))
	}
	a.nextRange++
	return ranges, nil
}
