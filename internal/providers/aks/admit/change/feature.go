// Package change holds what the features of admit are written in: a cluster or a pool on its way in, and a Feature.
package change

type (
	// A ClusterRule refuses a cluster, or returns nil.
	ClusterRule = func(*Cluster) error
	// A PoolRule does so for a pool.
	PoolRule = func(*Pool) error
	// A SetRule looks at all of a cluster's pools together, and at the networks that they use.
	SetRule = func(*PoolSet) error
)

// Feature is one subject of AKS's. Any of its parts may be missing.
type Feature struct {
	Defaults     func(*Cluster)
	Rules        []ClusterRule
	PoolDefaults func(*Pool)
	PoolRules    []PoolRule
	SetRules     []SetRule
	// Support and PoolSupport say what becomes of top-level properties. Those that no feature lists are only stored.
	Support, PoolSupport map[string]string
}
