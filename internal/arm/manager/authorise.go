package manager

import (
	"cmp"
	"net/http"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var denied = arm.NewRule("authorization", 403, "AuthorizationFailed", arm.Reported, "No role of the caller's allows the request.")

func (x *call) authorise() error {
	permission, scope := x.permission(x.method), x.ID
	switch {
	case x.t == nil && scope.Subscription() == "":
		return nil // lists of tenants and subscriptions show only what the caller may see
	case x.t != nil && x.t.OwnersOnly:
		permission, scope = resource.OwnerPermission, arm.ID("/subscriptions/"+scope.Subscription())
	case x.collection && x.Gatekeeper.Allows(x.view, x.Caller, "", scope):
		return nil // list shows only what the caller may read
	}
	if x.t != nil && x.t.Locate != nil && !x.collection {
		if x.ID = x.t.Locate(x.ID); x.method != http.MethodGet {
			scope = x.ID
		}
	}
	return x.require(permission, scope)
}

func (x *call) require(permission string, scope arm.ID) error {
	return x.Require(x.view, x.Caller, permission, scope)
}

// Require refuses a caller who lacks a permission. The empty one asks for any role at all.
func (m *Manager) Require(view *resource.View, caller resource.Caller, permission string, scope arm.ID) error {
	if m.Gatekeeper.Allows(view, caller, permission, scope) {
		return nil
	}
	return denied.Refuse("", "The client %q with object id %s has no role that allows %s on %s.",
		caller.Name, caller.ObjectID, cmp.Or(permission, "read"), scope)
}

// authoriseLinks asks for the right to use what a request links to anew.
// What lies outside the subscription is left to the type's rules.
func authoriseLinks(w *resource.Write, links []resource.Link, oldBody arm.Doc) error {
	settled := map[[2]string]bool{}
	for _, link := range links {
		for _, id := range link.Targets(oldBody) {
			settled[[2]string{link.Permission, id.Key()}] = true
		}
	}
	for _, link := range links {
		for _, id := range link.Targets(w.Body) {
			key := [2]string{link.Permission, id.Key()}
			if link.Permission == "" || settled[key] || !arm.Same(id.Subscription(), w.ID.Subscription()) {
				continue
			}
			if err := w.RequireLinked(link.Type+"/"+link.Permission, id); err != nil {
				return err
			}
			settled[key] = true
		}
	}
	return nil
}
