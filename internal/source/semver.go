package source

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
)

// Newest returns the highest of the versions that lies in a semantic range.
// Names that are not versions are passed over.
func Newest(versions []string, versionRange string) (string, error) {
	constraint, err := semver.NewConstraint(versionRange)
	if err != nil {
		return "", fmt.Errorf("%q is not a version range: %w", versionRange, err)
	}
	var newest *semver.Version
	// In order, so that v1.0 against 1.0.0 has the same winner every time.
	for _, name := range slices.Sorted(slices.Values(versions)) {
		version, err := semver.NewVersion(name)
		if err == nil && constraint.Check(version) && (newest == nil || !version.LessThan(newest)) {
			newest = version
		}
	}
	if newest == nil {
		return "", fmt.Errorf("no version matches %q", versionRange)
	}
	return newest.Original(), nil
}
