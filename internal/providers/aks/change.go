package aks

import (
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// change is the properties of a cluster or pool on their way in. Rules read it; defaults write to p.
type change struct {
	p arm.Doc
	// old is nil on create.
	old arm.Doc
	// given is what the request itself said.
	given      arm.Doc
	apiVersion string
	versions   offer
}

func (c change) creating() bool { return c.old == nil }

// changed reports whether a create or an update sets any of the paths anew. Rules that some api-versions
// are exempt from ask this, so that what such a version made can still be updated at any other.
func (c change) changed(paths ...string) bool {
	return c.creating() || slices.ContainsFunc(paths, func(path string) bool { return !arm.Equal(c.p.Get(path), c.old.Get(path)) })
}

func (c change) preview() bool { return len(c.apiVersion) > len(referenceVersion) }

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

// check returns the first refusal.
func check[C any](c C, rules ...func(C) error) error {
	for _, rule := range rules {
		if err := rule(c); err != nil {
			return err
		}
	}
	return nil
}

// sameSetting takes an absent value and false for the same.
func sameSetting(a, b any) bool {
	return arm.Equal(a, b) || (a == nil || a == false) && (b == nil || b == false)
}

var immutable = arm.NewRule("immutable", 400, "PropertyChangeNotAllowed", arm.Reported,
	"A fixed property changes. Of a cluster: `dnsPrefix`, `nodeResourceGroup`, `enableRBAC`, the service CIDR, the DNS address, the private setting, the Linux user and SSH key. "+
		"Of a pool: size, zones, `maxPods`, public IPs, priority and price, OS, disk size, type, subnets.")

// keepFixed refuses a change to any of the paths, which map to the targets that Azure names.
func (c change) keepFixed(paths ...[2]string) error {
	for _, pair := range paths {
		path, target := pair[0], pair[1]
		if before, after := c.old.Get(path), c.p.Get(path); !c.creating() && !sameSetting(before, after) {
			return immutable.Refuse(target, "%s is %v and cannot change to %v. Make a new resource instead.", path, shown(before), shown(after))
		}
	}
	return nil
}

func shown(value any) any {
	if value == nil {
		return "unset"
	}
	return value
}
