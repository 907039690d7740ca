package admit

import (
	"fmt"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var nodeGroups = feature{
	defaults: defaultNodeGroup,
	support: map[string]string{
		"nodeResourceGroup": "Acted on: the group is made and deleted with the cluster.",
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

func defaultNodeGroup(c *clusterChange) {
	const path = "nodeResourceGroup"
	c.p.Default(path, fmt.Sprintf("MC_%s_%s_%s", c.id.Group(), c.id.Name(), c.region))
	if c.old.Is(path, c.p.Text(path)) {
		c.p.Set(path, c.old.Get(path))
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
func (a Admitter) admitNodeGroup(c *clusterChange, w *resource.Write) error {
	g := &nodeGroup{
		w: w, id: arm.GroupID(c.id.Subscription(), c.p.Text("nodeResourceGroup")), tenant: a.Tenant, wanted: map[string]bool{},
	}
	if c.p.Has("aadProfile") {
		c.p.Default("aadProfile.tenantID", a.Tenant)
	}
	return check(c, []clusterRule{
		g.check, g.create, g.giveClusterIdentity, g.giveKubeletIdentity, g.giveAddonIdentities, g.giveOutboundAddresses, g.prune,
	})
}

func (g *nodeGroup) check(c *clusterChange) error {
	name, target := c.p.Text("nodeResourceGroup"), "nodeResourceGroup"
	if !c.given.Has(target) {
		target = "name"
	}
	switch existing := g.w.Tx.Get(g.id); {
	case len([]rune(name)) > 80 || !arm.ValidGroupName(name):
		return nodeGroupLong.Refuse(target,
			"The node resource group %q must be a group's name of at most 80 characters. Shorten the names that it is made "+
				"of, or set nodeResourceGroup.", name)
	case g.id.Is(c.id.GroupID()):
		return nodeGroupSame.Refuse("nodeResourceGroup", "The node resource group must not be the cluster's own group, %q.", name)
	case existing != nil && (c.creating() || existing.Deleting || !model.Manages(c.id, existing)):
		return nodeGroupExists.Refuse("nodeResourceGroup",
			"The group %q already exists. AKS makes the node resource group itself, so name a new one.", name)
	}
	return nil
}

func (g *nodeGroup) create(*clusterChange) error {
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

func (g *nodeGroup) prune(c *clusterChange) error {
	for _, record := range slices.Collect(g.w.Tx.Below(g.id, "")) {
		if model.Manages(c.id, record) && !g.wanted[record.ID.Key()] {
			if err := g.w.Remove(record.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
