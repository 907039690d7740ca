package admit

import (
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

var tiers = change.Feature{
	Defaults: defaultTier,
	Rules:    []change.ClusterRule{checkSupportPlan},
}

// The support plans.
const (
	OfficialSupport = "KubernetesOfficial"
	LongTermSupport = "AKSLongTermSupport"
)

var ltsNeedsPremium = arm.NewRule("lts-needs-premium", 400, "InvalidParameter", arm.Inferred,
	"Long-term support without the Premium tier.")

func defaultTier(c *change.Cluster) {
	defaultSKU(c.Body)
	c.New.Default("supportPlan", OfficialSupport)
	if c.Creating() && c.Body.Is("sku.name", "Automatic") {
		defaultAutomatic(c)
	}
}

func defaultSKU(body arm.Doc) {
	if body.Is("sku.name", "Automatic") {
		body.Default("sku.tier", "Standard")
	} else {
		body.Set("sku.name", "Base")
	}
	if body.Is("sku.tier", "Paid") {
		body.Set("sku.tier", "Standard")
	}
	body.Default("sku.tier", "Free")
	body.Default("kind", body.Text("sku.name"))
}

func defaultAutomatic(c *change.Cluster) {
	c.New.Default("dnsPrefix", strings.ReplaceAll(c.ID.Name()[:min(len(c.ID.Name()), 50)], "_", "-")+"-dns")
	c.New.Default("aadProfile", arm.Doc{"managed": true, "enableAzureRBAC": true})
	c.New.Default("disableLocalAccounts", true)
	if len(c.New.Objects("agentPoolProfiles")) == 0 {
		c.New.Set("agentPoolProfiles", []arm.Doc{{"name": "systempool", "mode": "System", "count": 3}})
	}
}

func checkSupportPlan(c *change.Cluster) error {
	if c.New.Is("supportPlan", LongTermSupport) && !c.Body.Is("sku.tier", "Premium") {
		return ltsNeedsPremium.Refuse("supportPlan", "%s needs sku.tier Premium, not %s.", LongTermSupport, c.Body.Text("sku.tier"))
	}
	return nil
}
