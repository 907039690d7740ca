package authorization

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// permissions is the type whose list says what the caller may do at a scope.
func (r *Roles) permissions() *resource.Type {
	return &resource.Type{
		Name: "Microsoft.Authorization/permissions", Scope: resource.Anywhere, Versions: roleVersions,
		Collection: func(c *resource.Call) (any, error) {
			var held []permission
			for _, g := range r.grants(c.View, c.Caller) {
				if c.ID.Within(g.scope) {
					held = append(held, g.permissions...)
				}
			}
			return arm.Doc{"value": shown(held)}, nil
		},
	}
}
