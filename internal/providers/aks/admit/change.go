package admit

import (
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/offer"
)

// change is the properties of a cluster or pool on their way in. Rules read it; defaults write to p.
type change struct {
	p arm.Doc
	// old is nil on create.
	old arm.Doc
	// given is what the request itself said.
	given      arm.Doc
	apiVersion string
	versions   offer.Versions
}

func (c change) creating() bool { return c.old == nil }

// changed reports whether a create or an update sets any of the paths anew. Rules that some api-versions
// are exempt from ask this, so that what such a version made can still be updated at any other.
func (c change) changed(paths ...string) bool {
	return c.creating() || slices.ContainsFunc(paths, func(path string) bool { return !arm.Equal(c.p.Get(path), c.old.Get(path)) })
}

// fill sets those of some paths that have no value.
func (c change) fill(defaults arm.Doc) {
	for path, value := range defaults {
		c.p.Default(path, value)
	}
}

type clusterChange struct {
	change
	id     arm.ID
	body   arm.Doc
	region string
	view   *resource.View
}

type poolChange struct {
	change
	name string
	// cluster is the cluster's properties.
	cluster arm.Doc
	// pickedSize says that the pool's size is our pick. Azure's varies, so a later request may name another.
	pickedSize bool
	region     string
}

// settings reads the pool's properties as they are at the moment.
func (c *poolChange) settings() model.PoolSettings { return model.SettingsOf(c.p) }

type poolSet struct {
	view    *resource.View
	cluster *model.Cluster
	network arm.Doc
	pools   []*model.Pool
}

func (c *poolSet) total(count func(model.PoolSettings) int) (sum int) {
	for _, pool := range c.pools {
		sum += count(pool.PoolSettings)
	}
	return sum
}

func isWindows(p arm.Doc) bool  { return model.SettingsOf(p).Windows() }
func isSpot(p arm.Doc) bool     { return model.SettingsOf(p).Spot() }
func autoscaled(p arm.Doc) bool { return model.SettingsOf(p).Autoscaled }

func shown(value any) any {
	if value == nil {
		return "unset"
	}
	return value
}

// dropZero takes 0 for "unset", as clients mean it.
func (c *poolChange) dropZero(path string) {
	if c.p.Int(path) == 0 {
		if c.p.Delete(path); c.old.Has(path) {
			c.p.Set(path, c.old.Get(path))
		}
	}
}
