package admit

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/networking"
	"github.com/aksle-dev/aksle/internal/providers/aks/infrastructure"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var nodeGroups = change.Feature{
	Defaults: defaultNodeGroup,
	Support: map[string]string{
		"nodeResourceGroup": "Acted on: the group is made and deleted with the cluster, and holds its network and scale sets.",
	},
}

const groupVersion = "2021-04-01"

var (
	nodeGroupLong = arm.NewRule("node-rg-long", 400, "InvalidParameter", arm.Reported,
		"The node resource group's name has more than 80 characters.")
	nodeGroupExists = arm.NewRule("node-rg-exists", 400, "NodeResourceGroupAlreadyExists", arm.Inferred,
		"The node resource group already exists.")
	nodeGroupSame = arm.NewRule("node-rg-same", 400, "NodeResourceGroupSameAsResourceGroup", arm.Inferred,
		"The node resource group is the cluster's own group.")
)

func defaultNodeGroup(c *change.Cluster) {
	const path = "nodeResourceGroup"
	c.New.Default(path, fmt.Sprintf("MC_%s_%s_%s", c.ID.Group(), c.ID.Name(), c.Region))
	if c.Old.Is(path, c.New.Text(path)) {
		c.New.Set(path, c.Old.Get(path))
	}
}

// nodeGroup keeps what AKS puts in a cluster's node resource group.
type nodeGroup struct {
	w      *resource.Write
	id     arm.ID
	tenant string
	wanted map[string]bool
}

// admitNodeGroup makes the group with the cluster's identities and outbound addresses, and names them in the cluster.
func (a Admitter) admitNodeGroup(c *change.Cluster, w *resource.Write) error {
	g := &nodeGroup{
		w: w, id: arm.GroupID(c.ID.Subscription(), c.New.Text("nodeResourceGroup")), tenant: a.Tenant, wanted: map[string]bool{},
	}
	if c.New.Has("aadProfile") {
		c.New.Default("aadProfile.tenantID", a.Tenant)
	}
	return check(c, []change.ClusterRule{
		g.check, g.create, g.giveClusterIdentity, g.giveKubeletIdentity, g.giveAddonIdentities, g.giveOutboundAddresses, g.build, g.prune,
	})
}

func (g *nodeGroup) check(c *change.Cluster) error {
	name, target := c.New.Text("nodeResourceGroup"), "nodeResourceGroup"
	if !c.Given.Has(target) {
		target = "name"
	}
	switch existing := g.w.Tx.Get(g.id); {
	case len([]rune(name)) > 80 || !arm.ValidGroupName(name):
		return nodeGroupLong.Refuse(target,
			"The node resource group %q must be a group's name of at most 80 characters. Shorten the names that it is made "+
				"of, or set nodeResourceGroup.", name)
	case g.id.Is(c.ID.GroupID()):
		return nodeGroupSame.Refuse("nodeResourceGroup", "The node resource group must not be the cluster's own group, %q.", name)
	case existing != nil && (c.Creating() || existing.Deleting || !model.Manages(c.ID, existing)):
		return nodeGroupExists.Refuse("nodeResourceGroup",
			"The group %q already exists. AKS makes the node resource group itself, so name a new one.", name)
	}
	return nil
}

func (g *nodeGroup) create(*change.Cluster) error {
	_, err := g.keep(g.id, groupVersion, arm.Doc{})
	return err
}

// ensure keeps a resource in the group.
func (g *nodeGroup) ensure(typeName, name, apiVersion string, body arm.Doc) (*resource.Record, error) {
	return g.keep(g.id.Child("providers", typeName, name), apiVersion, body)
}

// keep makes a resource for the cluster unless it is there, so that what its user has added to it stays.
func (g *nodeGroup) keep(id arm.ID, apiVersion string, body arm.Doc) (*resource.Record, error) {
	g.wanted[id.Key()] = true
	if record := g.w.Tx.Get(id); record != nil {
		return record, nil
	}
	body["location"], body["managedBy"] = g.w.New.Body.Text("location"), string(model.SpellID(g.w.New.ID))
	return g.w.Ensure(id, apiVersion, body)
}

func (g *nodeGroup) build(*change.Cluster) error {
	ids, err := infrastructure.Build(g.w)
	for _, id := range ids {
		g.wanted[id.Key()] = true
	}
	return err
}

func (g *nodeGroup) prune(c *change.Cluster) error {
	for _, record := range slices.Collect(g.w.Tx.Below(g.id, "")) {
		if model.Manages(c.ID, record) && !g.wanted[record.ID.Key()] && g.w.Tx.Get(record.ID) != nil {
			if err := g.w.Remove(record.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *nodeGroup) giveOutboundAddresses(c *change.Cluster) error {
	const networkVersion = "2025-01-01"
	network := c.New.Object("networkProfile")
	network.Delete("loadBalancerProfile.effectiveOutboundIPs", "natGatewayProfile.effectiveOutboundIPs")
	profile, count := network.Object("loadBalancerProfile"), network.Int("loadBalancerProfile.managedOutboundIPs.count")
	if network.Is("outboundType", "managedNATGateway") {
		profile, count = network.Object("natGatewayProfile"), network.Int("natGatewayProfile.managedOutboundIPProfile.count")
	} else if profile == nil || !network.Is("outboundType", "loadBalancer") {
		return nil
	}
	effective := append([]arm.Doc{}, networking.OwnOutboundAddresses(profile)...)
	for i := range count + profile.Int("managedOutboundIPs.countIPv6") {
		seed, body := fmt.Append(nil, g.w.New.UID, i), arm.Doc{"properties": arm.Doc{"publicIPAllocationMethod": "Static"}}
		if i >= count {
			seed = fmt.Append(nil, g.w.New.UID, "IPv6", i-count)
			body.Set("properties.publicIPAddressVersion", "IPv6")
		}
		name := uuid.NewSHA1(uuid.Nil, seed).String()
		address, err := g.ensure(arm.PublicAddressType, name, networkVersion, body)
		if err != nil {
			return err
		}
		effective = append(effective, arm.Doc{"id": string(address.ID)})
	}
	profile.Set("effectiveOutboundIPs", effective)
	return nil
}
