package aks

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// offer lists Kubernetes versions, oldest first.
type offer []string

// catalogue is all that a control plane can be. The linked code emulates each minor version; the patch number is a label.
var catalogue offer = slices.Concat(patches(34, 11), patches(35, 8), patches(36, 5), patches(37, 2))

const (
	defaultMinor = "1.36"
	maxSkew      = 3
)

func patches(minor, newest int) (versions []string) {
	for patch := range newest + 1 {
		versions = append(versions, fmt.Sprintf("1.%d.%d", minor, patch))
	}
	return versions
}

// CheckVersion says why no control plane can have a version, if none can.
func CheckVersion(version string) error {
	if !slices.Contains(catalogue, version) {
		return fmt.Errorf("a control plane cannot have the version %s; its versions are %s", version, catalogue.describe())
	}
	return nil
}

// offer is the part of the catalogue that a kind of nodes can have.
func (s *Service) offer(realNodes bool) offer {
	possible := s.provider(realNodes).Versions()
	return catalogue.where(func(version string) bool { return possible == nil || slices.Contains(possible, version) })
}

func (s *Service) offerFor(cluster *resource.Record) offer {
	return s.offer(clusterOf(cluster).RealNodes)
}

// resolve returns the version for what a user typed, where "1.36" means its newest patch.
func (o offer) resolve(typed string) (string, bool) {
	for _, version := range slices.Backward(o) {
		if version == typed || minorOf(version) == typed {
			return version, true
		}
	}
	return "", false
}

func (o offer) defaultVersion() string {
	if version, ok := o.resolve(defaultMinor); ok {
		return version
	}
	return o[len(o)-1]
}

func minorOf(version string) string { return version[:strings.LastIndex(version, ".")] }

func older(a, b string) bool { return utilversion.MustParse(a).LessThan(utilversion.MustParse(b)) }

// minorsBetween is negative when to is older.
func minorsBetween(from, to string) int {
	return int(utilversion.MustParse(to).Minor()) - int(utilversion.MustParse(from).Minor())
}

func (o offer) where(keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(o), func(version string) bool { return !keep(version) })
}

func (o offer) upgradesFrom(current string) []string {
	return o.where(func(v string) bool { return older(current, v) && minorsBetween(current, v) <= 1 })
}

func fitsControlPlane(pool, controlPlane string) bool {
	return !older(controlPlane, pool) && minorsBetween(pool, controlPlane) <= maxSkew
}

func (o offer) poolVersionsFor(controlPlane string) []string {
	return o.where(func(v string) bool { return fitsControlPlane(v, controlPlane) })
}

func (o offer) describe() string {
	if len(o) < len(catalogue) {
		return strings.Join(o, ", ") + " (real nodes need a kubelet of their version, which the server's --kubelet adds)"
	}
	var ranges []string
	for _, version := range o {
		if newest, _ := o.resolve(minorOf(version)); newest == version {
			ranges = append(ranges, minorOf(version)+".0 to "+version)
		}
	}
	return strings.Join(ranges, ", ")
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

func versionRoutes(o offer) []resource.Action {
	route := func(name, since, summary string, read func(*resource.Call) arm.Doc) resource.Action {
		return resource.Action{
			Method: http.MethodGet, Path: "subscriptions/*/providers/" + namespace + "/locations/*/" + name, Since: since, Summary: summary,
			Read: func(_ context.Context, c *resource.Call) (any, error) {
				if !arm.IsRegion(arm.Region(c.Args[1])) {
					return nil, arm.Errorf(http.StatusBadRequest, "NoRegisteredProviderFound", "The location %q is not one of %s.", c.Args[1], strings.Join(arm.Regions(), ", "))
				}
				return read(c), nil
			},
		}
	}
	return []resource.Action{
		route("orchestrators", "", "Lists the Kubernetes versions on offer, with their upgrades.", o.orchestrators),
		route("kubernetesVersions", "2023-03-01", "Lists the Kubernetes versions on offer, by minor version.", o.kubernetesVersions),
	}
}

func (o offer) orchestrators(c *resource.Call) arm.Doc {
	entry := func(v string) arm.Doc { return arm.Doc{"orchestratorType": "Kubernetes", "orchestratorVersion": v} }
	return arm.Doc{
		"id": c.ID.Child("providers", namespace, "locations", c.Args[1], "orchestrators"), "name": "default", "type": namespace + "/locations/orchestrators",
		"properties": arm.Doc{"orchestrators": docsOf(o, func(v string) arm.Doc {
			doc := entry(v)
			doc["upgrades"] = docsOf(o.upgradesFrom(v), entry)
			if v == o.defaultVersion() {
				doc["default"] = true
			}
			return doc
		})},
	}
}

func (o offer) kubernetesVersions(*resource.Call) arm.Doc {
	var minors []arm.Doc
	for _, version := range slices.Backward(o) {
		if minor := minorOf(version); len(minors) == 0 || minors[len(minors)-1]["version"] != minor {
			doc := arm.Doc{"version": minor, "capabilities": arm.Doc{"supportPlan": []string{officialSupport, longTermSupport}}}
			if minor == minorOf(o.defaultVersion()) {
				doc["isDefault"] = true
			}
			minors = append(minors, doc)
		}
		minors[len(minors)-1].Ensure("patchVersions")[version] = arm.Doc{"upgrades": o.upgradesFrom(version)}
	}
	return arm.Doc{"values": minors}
}

func subresource(owner *resource.Record, path, typeName string, properties arm.Doc) arm.Doc {
	return arm.Doc{"id": spellID(owner.ID).Child(path), "name": "default", "type": typeName, "properties": properties}
}

func (s *Service) poolUpgradeProfile(pool, cluster *resource.Record) arm.Doc {
	current := properties(pool).Text("currentOrchestratorVersion")
	allowed := s.offerFor(cluster).poolVersionsFor(properties(cluster).Text("currentKubernetesVersion"))
	upgrades := slices.DeleteFunc(allowed, func(v string) bool { return !older(current, v) })
	return arm.Doc{"kubernetesVersion": current, "osType": properties(pool).Text("osType"), "upgrades": upgradeDocs(upgrades)}
}

func (s *Service) readPoolUpgrades(_ context.Context, c *resource.Call) (any, error) {
	profile := s.poolUpgradeProfile(c.Record, c.View.Get(c.ID.Parent()))
	if c.APIVersion >= "2020-04-01" {
		profile["latestNodeImageVersion"] = nodeImage(properties(c.Record), time.Now())
	}
	return subresource(c.Record, "upgradeProfiles/default", poolType+"/upgradeProfiles", profile), nil
}

func (s *Service) readClusterUpgrades(_ context.Context, c *resource.Call) (any, error) {
	current := properties(c.Record).Text("currentKubernetesVersion")
	pools := []arm.Doc{}
	for _, pool := range poolsOf(c.View, c.ID) {
		profile := s.poolUpgradeProfile(pool, c.Record)
		profile["name"] = pool.ID.Name()
		pools = append(pools, profile)
	}
	return subresource(c.Record, "upgradeprofiles/default", ClusterType+"/upgradeprofiles", arm.Doc{
		"controlPlaneProfile": arm.Doc{"kubernetesVersion": current, "osType": "Linux", "upgrades": upgradeDocs(s.offerFor(c.Record).upgradesFrom(current))},
		"agentPoolProfiles":   pools,
	}), nil
}

func (s *Service) readPoolVersions(_ context.Context, c *resource.Call) (any, error) {
	current := properties(c.Record).Text("currentKubernetesVersion")
	return subresource(c.Record, "availableagentpoolversions", ClusterType+"/availableAgentpoolVersions", arm.Doc{
		"agentPoolVersions": docsOf(s.offerFor(c.Record).poolVersionsFor(current), func(v string) arm.Doc { return arm.Doc{"kubernetesVersion": v, "default": v == current} }),
	}), nil
}
