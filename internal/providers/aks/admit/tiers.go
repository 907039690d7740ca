package admit

import (
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
)

var tiers = feature{
	defaults: defaultTier,
	rules:    []clusterRule{checkSupportPlan},
}

// The support plans.
const (
	OfficialSupport = "KubernetesOfficial"
	LongTermSupport = "AKSLongTermSupport"
)

var ltsNeedsPremium = arm.NewRule("lts-needs-premium", 400, "InvalidParameter", arm.Inferred,
	"Long-term support without the Premium tier.")

func defaultTier(c *clusterChange) {
	defaultSKU(c.body)
	c.p.Default("supportPlan", OfficialSupport)
	if c.creating() && c.body.Is("sku.name", "Automatic") {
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

func defaultAutomatic(c *clusterChange) {
	c.p.Default("dnsPrefix", strings.ReplaceAll(c.id.Name()[:min(len(c.id.Name()), 50)], "_", "-")+"-dns")
	c.p.Default("aadProfile", arm.Doc{"managed": true, "enableAzureRBAC": true})
	c.p.Default("disableLocalAccounts", true)
	if len(c.p.Objects("agentPoolProfiles")) == 0 {
		c.p.Set("agentPoolProfiles", []arm.Doc{{"name": "systempool", "mode": "System", "count": 3}})
	}
}

func checkSupportPlan(c *clusterChange) error {
	if c.p.Is("supportPlan", LongTermSupport) && !c.body.Is("sku.tier", "Premium") {
		return ltsNeedsPremium.Refuse("supportPlan", "%s needs sku.tier Premium, not %s.", LongTermSupport, c.body.Text("sku.tier"))
	}
	return nil
}
