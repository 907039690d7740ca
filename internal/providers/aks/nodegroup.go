package aks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const (
	identityType = "Microsoft.ManagedIdentity/userAssignedIdentities"
	kubeletPath  = "identityProfile.kubeletidentity"
	maxAddons    = 50
)

var (
	nodeGroupLong   = arm.NewRule("node-rg-long", 400, "InvalidParameter", arm.Reported, "The node resource group's name has more than 80 characters.")
	nodeGroupExists = arm.NewRule("node-rg-exists", 400, "NodeResourceGroupAlreadyExists", arm.Inferred, "The node resource group already exists.")
	nodeGroupSame   = arm.NewRule("node-rg-same", 400, "NodeResourceGroupSameAsResourceGroup", arm.Inferred, "The node resource group is the cluster's own group.")
	identityUnknown = arm.NewRule("identity-unknown", 400, "InvalidParameter", arm.Inferred, "A user-assigned identity does not exist, or the cluster does not have exactly one.")
	ownKubelet      = arm.NewRule("kubelet-identity-needs-user-assigned", 400, "CustomKubeletIdentityOnlySupportedOnUserAssignedMSICluster", arm.Inferred,
		"A kubelet identity of the user's on a cluster without a user-assigned identity.")
)

func nodeGroupID(cluster *resource.Record) arm.ID {
	return arm.GroupID(cluster.ID.Subscription(), properties(cluster).Text("nodeResourceGroup"))
}

func managedBy(record, cluster *resource.Record) bool {
	return record != nil && cluster.ID.Is(arm.ID(record.Body.Text("managedBy")))
}

// nodeGroup keeps what AKS puts in a cluster's node resource group.
type nodeGroup struct {
	tx      *resource.Tx
	cluster *resource.Record
	id      arm.ID
	tenant  string
	wanted  map[string]bool
}

// admitNodeGroup makes the group with the cluster's identities and outbound addresses, and names them in the cluster.
func (s *Service) admitNodeGroup(c *clusterChange, w *resource.Write) error {
	g := &nodeGroup{tx: w.Tx, cluster: w.New, id: nodeGroupID(w.New), tenant: s.Tenant, wanted: map[string]bool{}}
	if err := g.check(c); err != nil {
		return err
	}
	if w.Tx.Get(g.id) == nil {
		w.Tx.Put(resource.NewRecord(g.id, arm.GroupType, arm.Doc{"location": c.region, "managedBy": string(spellID(c.id))}))
	}
	if c.p.Has("aadProfile") {
		c.p.Default("aadProfile.tenantID", s.Tenant)
	}
	if err := g.giveClusterIdentity(c, w.OldBody()); err != nil {
		return err
	}
	if err := g.giveKubeletIdentity(c); err != nil {
		return err
	}
	if err := g.giveAddonIdentities(c); err != nil {
		return err
	}
	g.giveOutboundAddresses(c.p.Object("networkProfile"))
	for _, record := range slices.Collect(w.Tx.Below(g.id, "")) {
		if managedBy(record, w.New) && !g.wanted[record.ID.Key()] {
			w.Tx.Delete(record.ID)
		}
	}
	return nil
}

func (g *nodeGroup) check(c *clusterChange) error {
	name, target := c.p.Text("nodeResourceGroup"), "nodeResourceGroup"
	if !c.given.Has(target) {
		target = "name"
	}
	switch existing := g.tx.Get(g.id); {
	case len([]rune(name)) > 80 || !arm.ValidGroupName(name):
		return nodeGroupLong.Refuse(target, "The node resource group %q must be a group's name of at most 80 characters. Shorten the names that it is made of, or set nodeResourceGroup.", name)
	case g.id.Is(c.id.GroupID()):
		return nodeGroupSame.Refuse("nodeResourceGroup", "The node resource group must not be the cluster's own group, %q.", name)
	case existing != nil && (c.creating() || existing.Deleting || !managedBy(existing, g.cluster)):
		return nodeGroupExists.Refuse("nodeResourceGroup", "The group %q already exists. AKS makes the node resource group itself, so name a new one.", name)
	}
	return nil
}

// ensure keeps a resource in the group, making it with the properties if it is not there.
func (g *nodeGroup) ensure(typeName, name string, properties arm.Doc) *resource.Record {
	id := g.id.Child("providers", typeName, name)
	g.wanted[id.Key()] = true
	if g.tx.Get(id) == nil {
		g.tx.Put(resource.NewRecord(id, typeName, arm.Doc{
			"location": g.cluster.Body.Text("location"), "managedBy": string(spellID(g.cluster.ID)), "properties": properties,
		}))
	}
	return g.tx.Get(id)
}

func (g *nodeGroup) identity(name string) arm.Doc {
	record := g.ensure(identityType, name, arm.Doc{"clientId": uuid.NewString(), "principalId": uuid.NewString(), "tenantId": g.tenant})
	return identityReference(string(spellID(record.ID)), record)
}

func identityReference(id string, identity *resource.Record) arm.Doc {
	return arm.Doc{"resourceId": id, "clientId": properties(identity).Text("clientId"), "objectId": properties(identity).Text("principalId")}
}

func (g *nodeGroup) userIdentity(id, target string) (*resource.Record, error) {
	record := g.tx.Get(arm.CleanID(id))
	if !record.Is(identityType) {
		return nil, identityUnknown.Refuse(target, "There is no user-assigned identity %q.", id)
	}
	return record, nil
}

func (g *nodeGroup) giveClusterIdentity(c *clusterChange, oldBody arm.Doc) error {
	const target = "identity.userAssignedIdentities"
	identity := c.body.Object("identity")
	if hasManagedIdentity(c.body) {
		c.p.Set("servicePrincipalProfile", arm.Doc{"clientId": "msi"})
	}
	if identity.Is("type", "SystemAssigned") {
		identity.Delete("userAssignedIdentities")
		identity.Default("principalId", uuid.NewString())
		identity.Set("tenantId", g.tenant)
		return nil
	}
	identity.Delete("principalId", "tenantId")
	if !identity.Is("type", "UserAssigned") {
		return nil
	}
	assigned := identity.Object("userAssignedIdentities")
	if len(assigned) != 1 {
		return identityUnknown.Refuse(target, "A cluster with a UserAssigned identity needs exactly one entry in userAssignedIdentities, not %d.", len(assigned))
	}
	for id := range assigned {
		if known := oldBody.Object(target)[id]; known != nil {
			assigned[id] = arm.Value(known)
			continue
		}
		record, err := g.userIdentity(id, target)
		if err != nil {
			return err
		}
		assigned[id] = arm.Doc{"clientId": properties(record).Text("clientId"), "principalId": properties(record).Text("principalId")}
	}
	return nil
}

func (g *nodeGroup) giveKubeletIdentity(c *clusterChange) error {
	name, given := c.id.Name()+"-agentpool", c.p.Text(kubeletPath+".resourceId")
	own := given != "" && !arm.CleanID(given).Is(g.id.Child("providers", identityType, name))
	switch {
	case own && !c.changed(kubeletPath+".resourceId"):
		c.p.Set(kubeletPath, c.old.Get(kubeletPath))
	case own && !c.body.Is("identity.type", "UserAssigned"):
		return ownKubelet.Refuse(kubeletPath, "A kubelet identity of your own needs a cluster whose identity type is UserAssigned.")
	case own:
		record, err := g.userIdentity(given, kubeletPath)
		if err != nil {
			return err
		}
		c.p.Set(kubeletPath, identityReference(given, record))
	case hasManagedIdentity(c.body):
		c.p.Set(kubeletPath, g.identity(name))
	}
	return nil
}

func (g *nodeGroup) giveAddonIdentities(c *clusterChange) error {
	addons := maps.Clone(c.p.Object("addonProfiles"))
	if len(addons) > maxAddons {
		return arm.Invalid("addonProfiles", "There are %d add-ons; there may be %d.", len(addons), maxAddons)
	}
	if routing := c.p.Object("ingressProfile.webAppRouting"); routing != nil {
		addons = arm.Doc{"webapprouting": routing}
		maps.Copy(addons, c.p.Object("addonProfiles"))
	}
	for name, value := range addons {
		if !clusterNamePattern.MatchString(name) {
			return arm.Invalid("addonProfiles", "%q is not the name of an add-on.", name)
		}
		addon, _ := value.(arm.Doc)
		if addon.Delete("identity"); addon.Bool("enabled") && hasManagedIdentity(c.body) {
			addon.Set("identity", g.identity(strings.ToLower(name)+"-"+c.id.Name()))
		}
	}
	return nil
}

func (g *nodeGroup) giveOutboundAddresses(network arm.Doc) {
	network.Delete("loadBalancerProfile.effectiveOutboundIPs", "natGatewayProfile.effectiveOutboundIPs")
	profile, count := network.Object("loadBalancerProfile"), network.Int("loadBalancerProfile.managedOutboundIPs.count")
	if network.Is("outboundType", "managedNATGateway") {
		profile, count = network.Object("natGatewayProfile"), network.Int("natGatewayProfile.managedOutboundIPProfile.count")
	} else if profile == nil || !network.Is("outboundType", "loadBalancer") {
		return
	}
	effective := append([]arm.Doc{}, ownOutboundAddresses(profile)...)
	for i := range count {
		name := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, g.cluster.UID, i)).String()
		address := g.ensure(arm.PublicAddressType, name, arm.Doc{
			"ipAddress": arm.DocumentationAddress(name, false), "publicIPAllocationMethod": "Static", "publicIPAddressVersion": "IPv4",
		})
		effective = append(effective, arm.Doc{"id": string(address.ID)})
	}
	profile.Set("effectiveOutboundIPs", effective)
}
