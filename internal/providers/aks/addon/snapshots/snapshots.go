// Package snapshots is the kinds of volume snapshots. Their controller is in nodes/cloud.
package snapshots

import (
	_ "embed"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

//go:embed definitions.yaml
var definitions string

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "snapshots", Title: "Volume snapshots",
	Wanted: func(f part.Facts) bool { return !f.NoSnapshots },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Definitions: definitions,
		}
	},
}
