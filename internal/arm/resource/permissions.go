package resource

import (
	"slices"
	"strings"
)

// Permission is one entry in a provider's list of operations.
type Permission struct {
	Name, Resource, Summary string
}

// Permissions lists what can be done with a provider, from its declarations.
func Permissions(provider Provider) []Permission {
	var all []Permission
	add := func(name, resourceName, summary string) {
		if name != "" && !slices.ContainsFunc(all, func(p Permission) bool { return p.Name == name }) {
			all = append(all, Permission{name, resourceName, summary})
		}
	}
	for _, t := range provider.Types {
		if _, name, public := strings.Cut(t.Name, "/"); public {
			prefix := t.PermissionPrefix()
			add(prefix+"/read", name, "Gets or lists "+name+".")
			add(prefix+"/write", name, "Creates or updates "+name+".")
			add(prefix+"/delete", name, "Deletes "+name+".")
			for _, action := range t.Actions {
				add(action.PermissionFor(prefix), name, action.Summary)
			}
		}
	}
	for _, route := range provider.Routes {
		add(route.Permission, "subscriptions", route.Summary)
	}
	return all
}
