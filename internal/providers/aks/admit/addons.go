package admit

import (
	"maps"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var addons = change.Feature{
	Defaults: defaultAddons,
	Rules:    []change.ClusterRule{checkAddonNames, checkMeshRevisions},
	Support: map[string]string{
		"addonProfiles": "Acted on: the Key Vault provider, Container Insights, Azure Policy and the application gateway controller " +
			"are installed as [stand-ins](addons.md). Others are only stored. Each that needs an identity gets it.",
		"azureMonitorProfile": "Acted on: Prometheus and Container Insights are installed as [stand-ins](addons.md).",
		"ingressProfile":      "Acted on: application routing and the Gateway API are installed as [stand-ins](addons.md).",
		"nodeProvisioningProfile": "Acted on: its kinds and default pools are installed, and [nodes " +
			"follow](clusters.md#node-auto-provisioning).",
		"serviceMeshProfile": "Acted on: Istio is installed as a [stand-in](addons.md). No sidecar is injected.",
		"storageProfile": "Acted on: each driver comes and goes with its [storage classes](addons.md#storage), " +
			"and snapshots too.",
		"workloadAutoScalerProfile": "Acted on: KEDA and the vertical autoscaler are installed as [stand-ins](addons.md).",
	},
}

const maxAddons = 50

var addonInvalid = arm.NewRule("addon-name", 400, "InvalidParameter", arm.Inferred,
	"An add-on's name is malformed, or there are more than 50.")

var revisionInvalid = arm.NewRule("istio-revision", 400, "BadRequest", arm.Inferred,
	"A mesh's revision is malformed, or there are more than two.")

func defaultAddons(c *change.Cluster) {
	c.New.DeleteEmpty("addonProfiles")
	c.Fill(arm.Doc{
		"storageProfile.diskCSIDriver.enabled": true, "storageProfile.diskCSIDriver.version": "v1",
		"storageProfile.fileCSIDriver.enabled": true, "storageProfile.snapshotController.enabled": true,
		"workloadAutoScalerProfile":    arm.Doc{},
		"nodeProvisioningProfile.mode": "Manual", "nodeProvisioningProfile.defaultNodePools": "Auto",
	})
	if c.New.Bool("ingressProfile.webAppRouting.enabled") {
		c.New.Default("ingressProfile.webAppRouting.nginx.defaultIngressControllerType", "AnnotationControlled")
	}
	if vertical := c.New.Object("workloadAutoScalerProfile.verticalPodAutoscaler"); vertical != nil {
		vertical.Default("addonAutoscaling", "Unspecified")
	}
	if c.New.Is("serviceMeshProfile.mode", "Istio") {
		c.New.Default("serviceMeshProfile.istio.components.proxyRedirectionMechanism", "InitContainers")
		if len(c.New.Texts(model.MeshRevisionsPath)) == 0 {
			c.New.Set(model.MeshRevisionsPath, []any{model.DefaultMeshRevision})
			if kept := c.Old.Texts(model.MeshRevisionsPath); len(kept) > 0 {
				c.New.Set(model.MeshRevisionsPath, kept)
			}
		}
	}
}

func checkMeshRevisions(c *change.Cluster) error {
	revisions := c.New.Texts(model.MeshRevisionsPath)
	malformed := slices.ContainsFunc(revisions, func(text string) bool { return !model.IsMeshRevision(text) })
	if c.Changed(model.MeshRevisionsPath) && (malformed || len(revisions) > 2) {
		return revisionInvalid.Refuse(model.MeshRevisionsPath,
			"A mesh has one revision, such as %s, or two during an upgrade.", model.DefaultMeshRevision)
	}
	return nil
}

func checkAddonNames(c *change.Cluster) error {
	profiles := c.New.Object("addonProfiles")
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

func (g *nodeGroup) giveAddonIdentities(c *change.Cluster) error {
	profiles := arm.Doc{}
	if routing := c.New.Object("ingressProfile.webAppRouting"); routing != nil {
		profiles["webapprouting"] = routing
	}
	maps.Copy(profiles, c.New.Object("addonProfiles"))
	for name, value := range profiles {
		profile, _ := value.(arm.Doc)
		needsNone := arm.Same(name, "openServiceMesh") || arm.Same(name, "ACCSGXDevicePlugin") || profile.Is("config.useAADAuth", "true")
		if profile.Delete("identity"); !profile.Bool("enabled") || !hasManagedIdentity(c.Body) || needsNone {
			continue
		}
		identity, err := g.identity(arm.Fold(name) + "-" + c.ID.Name())
		if err != nil {
			return err
		}
		profile.Set("identity", identity)
	}
	return nil
}
