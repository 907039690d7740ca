// Package admit defaults and checks clusters and pools on their way in. Each feature has a file with its defaults,
// its rules and its lines of docs/compatibility.md.
package admit

import (
	"maps"

	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

type (
	clusterRule = func(*clusterChange) error
	poolRule    = func(*poolChange) error
	// A setRule looks at all of a cluster's pools together, and at the networks that they use.
	setRule = func(*poolSet) error
)

// feature is one subject of AKS's. Any of its parts may be missing.
type feature struct {
	defaults     func(*clusterChange)
	rules        []clusterRule
	poolDefaults func(*poolChange)
	poolRules    []poolRule
	setRules     []setRule
	// support and poolSupport say what becomes of top-level properties. Those that no feature lists are only stored.
	support, poolSupport map[string]string
}

// All defaults are filled in before any rule is checked, each in this order. A feature may rely on those before it.
var features = []feature{
	tiers, apiServerAccess, names, pools, versions, fixedProperties, identities, linuxProfile, plugins, addressRanges, subnets, outbound,
	machines, disks, zones, windows, oidcIssuer, entraSignIn, scaling, podDensity, labels, taints, systemPools, spot, upgrades, localDNS,
	addons, nodeGroups, storedSettings,
}

func (c *clusterChange) admit() error {
	var rules []clusterRule
	for _, f := range features {
		if rules = append(rules, f.rules...); f.defaults != nil {
			f.defaults(c)
		}
	}
	return check(c, rules)
}

func (c *poolChange) admit() error {
	var rules []poolRule
	for _, f := range features {
		if rules = append(rules, f.poolRules...); f.poolDefaults != nil {
			f.poolDefaults(c)
		}
	}
	return check(c, rules)
}

// CheckPools holds a cluster's pools, as they are in a transaction, to the rules that concern them together.
func CheckPools(view *resource.View, record *resource.Record) error {
	cluster := model.ClusterOf(record)
	set := &poolSet{view, cluster, model.Properties(record).Object("networkProfile"), model.Pools(view, cluster.ID)}
	for _, f := range features {
		if err := check(set, f.setRules); err != nil {
			return err
		}
	}
	return nil
}

// check returns the first refusal.
func check[C any](c C, rules []func(C) error) error {
	for _, rule := range rules {
		if err := rule(c); err != nil {
			return err
		}
	}
	return nil
}

// Support says, for the docs, what becomes of the properties of clusters and of pools.
func Support() (cluster, pool map[string]string) {
	cluster, pool = map[string]string{}, map[string]string{}
	for _, f := range features {
		maps.Copy(cluster, f.support)
		maps.Copy(pool, f.poolSupport)
	}
	return cluster, pool
}
