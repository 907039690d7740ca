package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Newest returns the highest of the versions that lies in a semantic range.
// Names that are not versions are passed over.
func Newest(versions []string, versionRange string) (string, error) {
	if _, err := semver.NewConstraint(versionRange); err != nil {
		return "", fmt.Errorf("%q is not a version range: %w", versionRange, err)
	}
	if matching := InRange(versions, versionRange); len(matching) > 0 {
		return matching[0], nil
	}
	return "", fmt.Errorf("no version matches %q", versionRange)
}

// InRange returns the versions that lie in a range, the highest first. None lies in a range that cannot be read.
func InRange(versions []string, versionRange string) (names []string) {
	constraint, err := semver.NewConstraint(versionRange)
	if err != nil {
		return nil
	}
	var matching []*semver.Version
	for _, name := range versions {
		if version, err := semver.NewVersion(name); err == nil && constraint.Check(version) {
			matching = append(matching, version)
		}
	}
	// By name too, so that v1.0 against 1.0.0 has the same winner every time.
	slices.SortFunc(matching, func(a, b *semver.Version) int {
		return cmp.Or(b.Compare(a), strings.Compare(b.Original(), a.Original()))
	})
	for _, version := range matching {
		names = append(names, version.Original())
	}
	return names
}
