package aks

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/offer"
)

var regionUnknown = arm.NewRule("versions-location", 400, "NoRegisteredProviderFound", arm.Inferred,
	"Versions are listed for a location that is not a region.")

// versions lists those that a cluster with either kind of nodes can have.
func (s *Service) versions(realNodes bool) offer.Versions {
	return offer.Of(s.Hosting.Provider(realNodes).Versions())
}

func docsOf(versions []string, doc func(string) arm.Doc) []arm.Doc {
	docs := []arm.Doc{}
	for _, version := range versions {
		docs = append(docs, doc(version))
	}
	return docs
}

func upgradeDocs(versions []string) []arm.Doc {
	return docsOf(versions, func(v string) arm.Doc { return arm.Doc{"kubernetesVersion": v} })
}

func versionRoutes(o offer.Versions) []resource.Action {
	route := func(name, since, summary string, read func(offer.Versions, *resource.Call) arm.Doc) resource.Action {
		return resource.Action{
			Method: http.MethodGet, Path: "subscriptions/*/providers/" + model.Namespace + "/locations/*/" + name, Since: since,
			Summary: summary,
			Read: func(_ context.Context, c *resource.Call) (any, error) {
				if !arm.IsRegion(arm.Region(c.Args[1])) {
					return nil, regionUnknown.Refuse("", "The location %q is not one of %s.", c.Args[1], strings.Join(arm.Regions(), ", "))
				}
				return read(o, c), nil
			},
		}
	}
	return []resource.Action{
		route("orchestrators", "", "Lists the Kubernetes versions on offer, with their upgrades.", listOrchestrators),
		route("kubernetesVersions", "2023-03-01", "Lists the Kubernetes versions on offer, by minor version.", listKubernetesVersions),
	}
}

func listOrchestrators(o offer.Versions, c *resource.Call) arm.Doc {
	entry := func(v string) arm.Doc { return arm.Doc{"orchestratorType": "Kubernetes", "orchestratorVersion": v} }
	return arm.Doc{
		"id": c.ID.Child("providers", model.Namespace, "locations", c.Args[1], "orchestrators"), "name": "default",
		"type": model.Namespace + "/locations/orchestrators",
		"properties": arm.Doc{"orchestrators": docsOf(o, func(v string) arm.Doc {
			doc := entry(v)
			doc["upgrades"] = docsOf(o.UpgradesFrom(v), entry)
			if v == o.Default() {
				doc["default"] = true
			}
			return doc
		})},
	}
}

func listKubernetesVersions(o offer.Versions, _ *resource.Call) arm.Doc {
	var minors []arm.Doc
	for _, version := range slices.Backward(o) {
		if minor := offer.Minor(version); len(minors) == 0 || minors[len(minors)-1]["version"] != minor {
			doc := arm.Doc{"version": minor, "capabilities": arm.Doc{"supportPlan": []string{admit.OfficialSupport, admit.LongTermSupport}}}
			if minor == offer.Minor(o.Default()) {
				doc["isDefault"] = true
			}
			minors = append(minors, doc)
		}
		minors[len(minors)-1].Ensure("patchVersions")[version] = arm.Doc{"upgrades": o.UpgradesFrom(version)}
	}
	return arm.Doc{"values": minors}
}

func subresource(owner *resource.Record, path, typeName string, properties arm.Doc) arm.Doc {
	return arm.Doc{"id": model.SpellID(owner.ID).Child(path), "name": "default", "type": typeName, "properties": properties}
}

func (s *Service) poolUpgradeProfile(pool *model.Pool, cluster *model.Cluster) arm.Doc {
	current := model.Properties(pool.Record).Text("currentOrchestratorVersion")
	allowed := s.versions(cluster.RealNodes).ForPoolsOf(cluster.Boot.Version)
	upgrades := slices.DeleteFunc(allowed, func(v string) bool { return !offer.Older(current, v) })
	return arm.Doc{"kubernetesVersion": current, "osType": pool.OSType, "upgrades": upgradeDocs(upgrades)}
}

func (s *Service) readPoolUpgrades(_ context.Context, c *resource.Call) (any, error) {
	pool := model.PoolOf(c.Record)
	profile := s.poolUpgradeProfile(pool, model.ClusterOf(c.View.Get(c.ID.Parent())))
	if c.APIVersion >= "2020-04-01" {
		profile["latestNodeImageVersion"] = pool.NewestImage(pool.Build.Version)
	}
	return subresource(c.Record, "upgradeProfiles/default", model.PoolType+"/upgradeProfiles", profile), nil
}

func (s *Service) readClusterUpgrades(_ context.Context, c *resource.Call) (any, error) {
	cluster, pools := model.ClusterOf(c.Record), []arm.Doc{}
	for _, pool := range model.Pools(c.View, c.ID) {
		profile := s.poolUpgradeProfile(pool, cluster)
		profile["name"] = pool.ID.Name()
		pools = append(pools, profile)
	}
	upgrades := s.versions(cluster.RealNodes).UpgradesFrom(cluster.Boot.Version)
	return subresource(c.Record, "upgradeprofiles/default", model.ClusterType+"/upgradeprofiles", arm.Doc{
		"controlPlaneProfile": arm.Doc{"kubernetesVersion": cluster.Boot.Version, "osType": "Linux", "upgrades": upgradeDocs(upgrades)},
		"agentPoolProfiles":   pools,
	}), nil
}

func (s *Service) readPoolVersions(_ context.Context, c *resource.Call) (any, error) {
	cluster := model.ClusterOf(c.Record)
	describe := func(v string) arm.Doc { return arm.Doc{"kubernetesVersion": v, "default": v == cluster.Boot.Version} }
	return subresource(c.Record, "availableagentpoolversions", model.ClusterType+"/availableAgentpoolVersions", arm.Doc{
		"agentPoolVersions": docsOf(s.versions(cluster.RealNodes).ForPoolsOf(cluster.Boot.Version), describe),
	}), nil
}
