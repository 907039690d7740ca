package admit

import (
	"maps"

	"github.com/aksle-dev/aksle/internal/arm"
)

var addons = feature{
	defaults: defaultAddons,
	rules:    []clusterRule{checkAddonNames},
	support: map[string]string{
		"addonProfiles": "Only stored, and each enabled add-on gets its identity. Nothing is installed.",
	},
}

const maxAddons = 50

var addonInvalid = arm.NewRule("addon-name", 400, "InvalidParameter", arm.Inferred,
	"An add-on's name is malformed, or there are more than 50.")

func defaultAddons(c *clusterChange) {
	c.p.DeleteEmpty("addonProfiles")
	c.fill(arm.Doc{
		"storageProfile.diskCSIDriver.enabled": true, "storageProfile.diskCSIDriver.version": "v1",
		"storageProfile.fileCSIDriver.enabled": true, "storageProfile.snapshotController.enabled": true,
		"workloadAutoScalerProfile":    arm.Doc{},
		"nodeProvisioningProfile.mode": "Manual", "nodeProvisioningProfile.defaultNodePools": "Auto",
	})
	if c.p.Is("serviceMeshProfile.mode", "Istio") {
		c.p.Default("serviceMeshProfile.istio.components", arm.Doc{})
	}
}

func checkAddonNames(c *clusterChange) error {
	profiles := c.p.Object("addonProfiles")
	if len(profiles) > maxAddons {
		return addonInvalid.Refuse("addonProfiles", "There are %d add-ons; there may be %d.", len(profiles), maxAddons)
	}
	for name := range profiles {
		if !clusterNamePattern.MatchString(name) {
			return addonInvalid.Refuse("addonProfiles", "%q is not the name of an add-on.", name)
		}
	}
	return nil
}

func (g *nodeGroup) giveAddonIdentities(c *clusterChange) error {
	profiles := arm.Doc{}
	if routing := c.p.Object("ingressProfile.webAppRouting"); routing != nil {
		profiles["webapprouting"] = routing
	}
	maps.Copy(profiles, c.p.Object("addonProfiles"))
	for name, value := range profiles {
		profile, _ := value.(arm.Doc)
		if profile.Delete("identity"); !profile.Bool("enabled") || !hasManagedIdentity(c.body) {
			continue
		}
		identity, err := g.identity(arm.Fold(name) + "-" + c.id.Name())
		if err != nil {
			return err
		}
		profile.Set("identity", identity)
	}
	return nil
}
