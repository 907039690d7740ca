// Package gatewayapi is the kinds of the Gateway API's standard channel.
package gatewayapi

import (
	_ "embed"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

//go:embed definitions.yaml
var definitions string

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "gatewayapi", Title: "Gateway API",
	Wanted: func(f part.Facts) bool { return f.GatewayAPI },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Definitions: definitions,
		}
	},
}
