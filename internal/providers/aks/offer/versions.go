// Package offer is what can be chosen for a cluster: Kubernetes versions, VM sizes and node images.
package offer

import (
	"fmt"
	"slices"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// Versions lists Kubernetes versions, oldest first.
type Versions []string

// All is all that a control plane can be. The linked code emulates each minor version; the patch number is a label.
var All Versions = slices.Concat(patches(34, 11), patches(35, 8), patches(36, 5), patches(37, 2))

// longTermOnly are left only to clusters with long-term support. They are older than the linked code can emulate.
var longTermOnly Versions = slices.Concat(patches(31, 14), []string{"1.31.100"}, patches(32, 13), patches(33, 13))

// WithLongTerm adds the versions that only long-term support offers, unless the nodes can have only some versions.
func (o Versions) WithLongTerm() Versions {
	if len(o) != len(All) {
		return o
	}
	return slices.Concat(longTermOnly, o)
}

// IsLongTermOnly reports whether a version, or a minor version, needs long-term support.
func IsLongTermOnly(typed string) bool {
	_, found := longTermOnly.Resolve(typed)
	return found
}

const (
	defaultMinor = "1.36"
	MaxSkew      = 3
)

func patches(minor, newest int) (versions []string) {
	for patch := range newest + 1 {
		versions = append(versions, fmt.Sprintf("1.%d.%d", minor, patch))
	}
	return versions
}

// CheckVersion says why no control plane can have a version, if none can.
func CheckVersion(version string) error {
	if !slices.Contains(All, version) {
		return fmt.Errorf("a control plane cannot have the version %s; its versions are %s", version, All.String())
	}
	return nil
}

// Of returns the versions that a kind of nodes can have. Nil means any.
func Of(possible []string) Versions {
	return All.where(func(version string) bool { return possible == nil || slices.Contains(possible, version) })
}

// Resolve returns the version for what a user typed, where "1.36" means its newest patch.
func (o Versions) Resolve(typed string) (string, bool) {
	for _, version := range slices.Backward(o) {
		if version == typed || Minor(version) == typed {
			return version, true
		}
	}
	return "", false
}

func (o Versions) Default() string {
	if version, ok := o.Resolve(defaultMinor); ok {
		return version
	}
	return o[len(o)-1]
}

func Minor(version string) string { return version[:strings.LastIndex(version, ".")] }

func Older(a, b string) bool { return utilversion.MustParse(a).LessThan(utilversion.MustParse(b)) }

// MinorsBetween is negative when to is older.
func MinorsBetween(from, to string) int {
	return int(utilversion.MustParse(to).Minor()) - int(utilversion.MustParse(from).Minor())
}

func (o Versions) where(keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(o), func(version string) bool { return !keep(version) })
}

func (o Versions) UpgradesFrom(current string) []string {
	return o.where(func(v string) bool { return Older(current, v) && MinorsBetween(current, v) <= 1 })
}

// LongTermUpgradesFrom may skip minor versions, as far as pools can lag behind.
func (o Versions) LongTermUpgradesFrom(current string) []string {
	return o.where(func(v string) bool { return Older(current, v) && MinorsBetween(current, v) <= MaxSkew })
}

func FitsControlPlane(pool, controlPlane string) bool {
	return pool == controlPlane || !Older(controlPlane, pool) && MinorsBetween(pool, controlPlane) <= MaxSkew
}

func (o Versions) ForPoolsOf(controlPlane string) []string {
	return o.where(func(v string) bool { return FitsControlPlane(v, controlPlane) })
}

func (o Versions) String() string {
	if len(o) < len(All) {
		return strings.Join(o, ", ") + " (real nodes need a kubelet of their version, which the server's --kubelet adds)"
	}
	var ranges []string
	for _, version := range o {
		if newest, _ := o.Resolve(Minor(version)); newest == version {
			ranges = append(ranges, Minor(version)+".0 to "+version)
		}
	}
	return strings.Join(ranges, ", ")
}

// AtLeast reports whether a version is of a minor version such as "1.35", or of a later one.
func AtLeast(version, minor string) bool { return !Older(version, minor+".0") }
