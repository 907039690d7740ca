// Package stored holds the types of Microsoft's on which nothing acts. Any of them can be put and read.
// One that needs defaults or rules has a file here, which declares it.
package stored

import (
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var declared []resource.Provider

// declare adds a stored type that lives in a group. Its definition has no secrets, so every reader sees all of it.
func declare(name, version string, admit func(*resource.Write) error, routes ...resource.Action) *resource.Type {
	t := Generic(name)
	t.Scope, t.Versions, t.Admit, t.Opaque = resource.InGroup, []string{version}, admit, false
	declared = append(declared, resource.Provider{Namespace: arm.Namespace(name), Open: true, Types: []*resource.Type{t}, Routes: routes})
	return t
}

// Providers declares the types that need more than Generic gives.
func Providers() []resource.Provider { return slices.Clone(declared) }

// Generic declares any type of Microsoft's as stored and echoed. It returns nil for other names.
func Generic(name string) *resource.Type {
	if !strings.HasPrefix(arm.Fold(name), "microsoft.") || !strings.Contains(name, "/") {
		return nil
	}
	t := &resource.Type{
		Name: name, Scope: resource.Anywhere, Pace: resource.Polled, Patch: resource.PatchAll,
		Tracked: strings.Count(name, "/") == 1, OnlyStored: true, Opaque: true, Present: hideWriteOnly,
	}
	giveStatuses(t)
	return t
}
