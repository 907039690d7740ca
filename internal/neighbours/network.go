package neighbours

import (
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const (
	networkType    = "Microsoft.Network/virtualNetworks"
	subnetType     = networkType + "/subnets"
	networkVersion = "2025-01-01"
	maxSubnets     = 3000
	maxPrefixes    = 1000
)

var (
	prefixFormat  = arm.NewRule("address-prefix-format", 400, "InvalidAddressPrefixFormat", arm.Inferred, "A network or subnet has no address prefix, or one that does not parse.")
	prefixAligned = arm.NewRule("address-prefix-aligned", 400, "InvalidCIDRNotation", arm.Inferred, "An address prefix has bits set beyond its length.")
	spaceOverlap  = arm.NewRule("address-space-overlap", 400, "VnetAddressSpacesOverlap", arm.Inferred, "A network's address spaces overlap.")
	subnetOutside = arm.NewRule("subnet-outside", 400, "NetcfgSubnetRangeOutsideVnet", arm.Inferred, "A subnet lies outside its network's address space.")
	subnetOverlap = arm.NewRule("subnet-overlap", 400, "NetcfgSubnetRangesOverlap", arm.Inferred, "Two subnets overlap.")
	subnetTiny    = arm.NewRule("subnet-tiny", 400, "NetcfgInvalidSubnet", arm.Inferred, "An IPv4 subnet is smaller than /29.")
	subnetInUse   = arm.NewRule("subnet-in-use", 400, "InUseSubnetCannotBeDeleted", arm.Inferred, "A subnet that a cluster uses is deleted, alone or with its network or group.")
	subnetMoved   = arm.NewRule("subnet-in-use-change", 400, "InUsePrefixCannotBeDeleted", arm.Inferred, "A subnet that a cluster uses loses addresses.")
)

var inlineSubnets = inlineChildren{typeName: subnetType, field: "subnets"}

func networks() *resource.Type {
	return &resource.Type{
		Name: networkType, Versions: []string{networkVersion}, Tracked: true, Pace: resource.Polled, Patch: resource.PatchTags, ETagAt: "etag",
		Join: inlineSubnets.join, Admit: admitNetwork, AdmitDelete: admitDelete,
	}
}

func subnets() *resource.Type {
	return &resource.Type{
		Name: subnetType, Versions: []string{networkVersion}, Pace: resource.Polled, ETagAt: "etag", AdmitDelete: admitDelete,
		Admit: func(w *resource.Write) error {
			if err := checkSubnets(w.Tx.View, w.Tx.Get(w.ID.Parent())); err != nil {
				return err
			}
			return checkStillHoldsUsers(w.Tx.View, w.Old)
		},
	}
}

func admitDelete(w *resource.Write) error { return checkUnused(w.Tx.View, w.ID) }

func checkUnused(view *resource.View, id arm.ID) error {
	if users := view.UsersOf(id); len(users) > 0 {
		return subnetInUse.Refuse("", "%q is in use by %s. Delete that first.", id.Name(), users[0].ID)
	}
	return nil
}

func admitNetwork(w *resource.Write) error {
	spaces, err := addressSpaces(w.New)
	if err != nil {
		return err
	}
	if a, b, found := firstOverlap(spaces); found {
		return spaceOverlap.Refuse("properties.addressSpace", "The address spaces %s and %s overlap.", a, b)
	}
	keep(w, "properties.resourceGuid", uuid.NewString())
	before := w.Tx.List(subnetType, w.ID)
	if err := inlineSubnets.split(w, checkUnused); err != nil {
		return err
	}
	if err := checkSubnets(w.Tx.View, w.New); err != nil {
		return err
	}
	for _, old := range before {
		if err := checkStillHoldsUsers(w.Tx.View, old); err != nil {
			return err
		}
	}
	return nil
}

func addressSpaces(network *resource.Record) ([]netip.Prefix, error) {
	const path = "properties.addressSpace.addressPrefixes"
	return parsePrefixes(network.ID, path, network.Body.Texts(path))
}

func subnetRanges(subnet *resource.Record) ([]netip.Prefix, error) {
	return parsePrefixes(subnet.ID, "properties.addressPrefix", arm.SubnetPrefixes(subnet.Body))
}

func parsePrefixes(id arm.ID, path string, texts []string) ([]netip.Prefix, error) {
	if len(texts) == 0 || len(texts) > maxPrefixes {
		return nil, prefixFormat.Refuse(path, "%q needs 1 to %d address prefixes in %s, such as 10.1.0.0/16.", id.Name(), maxPrefixes, path)
	}
	var prefixes []netip.Prefix
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, prefixFormat.Refuse(path, "The address prefix %q of %q is not in CIDR notation, such as 10.1.0.0/16.", text, id.Name())
		}
		if prefix != prefix.Masked() {
			return nil, prefixAligned.Refuse(path, "The address prefix %s of %q should be written %s.", prefix, id.Name(), prefix.Masked())
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

func checkSubnets(view *resource.View, network *resource.Record) error {
	spaces, err := addressSpaces(network)
	if err != nil {
		return err
	}
	records := view.List(subnetType, network.ID)
	if len(records) > maxSubnets {
		return arm.Invalid("properties.subnets", "A network may have %d subnets.", maxSubnets)
	}
	var all []netip.Prefix
	for _, subnet := range records {
		ranges, err := subnetRanges(subnet)
		if err != nil {
			return err
		}
		for _, prefix := range ranges {
			if !heldBy(spaces, prefix) {
				return subnetOutside.Refuse("properties.addressPrefix", "The range %s of subnet %q lies outside the network's address space %v.", prefix, subnet.ID.Name(), spaces)
			}
			if prefix.Addr().Is4() && prefix.Bits() > 29 {
				return subnetTiny.Refuse("properties.addressPrefix", "The range %s of subnet %q is too small; the smallest is /29.", prefix, subnet.ID.Name())
			}
		}
		all = append(all, ranges...)
	}
	if a, b, found := firstOverlap(all); found {
		return subnetOverlap.Refuse("properties.addressPrefix", "The subnet ranges %s and %s in network %q overlap.", a, b, network.ID.Name())
	}
	return nil
}

// checkStillHoldsUsers refuses to take addresses away from a subnet, as it was, that something uses.
func checkStillHoldsUsers(view *resource.View, old *resource.Record) error {
	if old == nil || view.Get(old.ID) == nil {
		return nil
	}
	before, _ := subnetRanges(old) // both have been checked
	after, _ := subnetRanges(view.Get(old.ID))
	for _, prefix := range before {
		if heldBy(after, prefix) {
			continue
		}
		if users := view.UsersOf(old.ID); len(users) > 0 {
			return subnetMoved.Refuse("properties.addressPrefix", "The range %s of subnet %q is in use by %s.", prefix, old.ID.Name(), users[0].ID)
		}
	}
	return nil
}

func heldBy(outer []netip.Prefix, inner netip.Prefix) bool {
	return slices.ContainsFunc(outer, func(p netip.Prefix) bool { return p.Bits() <= inner.Bits() && p.Contains(inner.Addr()) })
}

// firstOverlap needs to compare only neighbours in address order, since prefixes either nest or are apart.
func firstOverlap(prefixes []netip.Prefix) (a, b netip.Prefix, found bool) {
	sorted := slices.SortedFunc(slices.Values(prefixes), func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	for i := 1; i < len(sorted); i++ {
		if sorted[i-1].Overlaps(sorted[i]) {
			return sorted[i-1], sorted[i], true
		}
	}
	return a, b, false
}
