package privatelink

import (
	"cmp"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// PrivateEndpointType is the type that ConnectEndpoints completes.
const PrivateEndpointType = "Microsoft.Network/privateEndpoints"

const (
	automaticLinks = "properties.privateLinkServiceConnections"
	manualLinks    = "properties.manualPrivateLinkServiceConnections"
)

var (
	scopeMissing = arm.NewRule("link-endpoint-scope-missing", 400, "InvalidPrivateLinkServiceId", arm.Inferred,
		"A private endpoint targets a private link scope that does not exist.")
	groupInvalid = arm.NewRule("link-endpoint-group", 400, "InvalidParameter", arm.Inferred,
		"A private endpoint targets a private link scope with a group id other than `KubernetesConfiguration`.")
)

// ConnectEndpoints makes the private endpoints that target a scope keep a connection in it.
func ConnectEndpoints(t *resource.Type) *resource.Type {
	t.Scope, t.Versions, t.Admit = resource.InGroup, []string{"2025-01-01"}, admitEndpoint
	t.Removed = func(tx *resource.Tx, endpoint *resource.Record) { disconnect(tx, endpoint, nil) }
	t.Join = func(view *resource.View, endpoint *resource.Record, body arm.Doc) {
		for scope, link := range scopeLinks(body, automaticLinks, manualLinks) {
			link.Set(connectionState,
				arm.Doc{"status": "Disconnected", "description": "The connection or its scope was deleted.", "actionsRequired": "Recreate"})
			if connection := view.Get(connectionID(scope, endpoint)); connection != nil {
				link.Set(connectionState, connection.Body.Get(connectionState))
			}
		}
	}
	return t
}

// scopeLinks finds the entries of an endpoint that target scopes, by the key of the scope's id.
func scopeLinks(body arm.Doc, fields ...string) map[arm.ID]arm.Doc {
	links := map[arm.ID]arm.Doc{}
	for _, field := range fields {
		for _, link := range body.Objects(field) {
			if target := arm.CleanID(link.Text("properties.privateLinkServiceId")); target.Names(scopeType) {
				links[arm.ID(target.Key())] = link
			}
		}
	}
	return links
}

func connectionID(scope arm.ID, endpoint *resource.Record) arm.ID {
	return scope.Child("privateEndpointConnections", endpoint.ID.Name()+"."+endpoint.UID)
}

func admitEndpoint(w *resource.Write) error {
	links, before := scopeLinks(w.New.Body, automaticLinks, manualLinks), scopeLinks(w.OldBody(), automaticLinks, manualLinks)
	if w.Old != nil {
		disconnect(w.Tx, w.Old, links)
	}
	for id, link := range links {
		link.Delete(connectionState)
		// Putting the endpoint again must not undo what the scope's owner decided.
		if before[id] != nil {
			continue
		}
		scope := w.Tx.Get(id)
		if scope == nil {
			return scopeMissing.Refuse("", "There is no private link scope %s.", link.Text("properties.privateLinkServiceId"))
		}
		groups := link.Texts("properties.groupIds")
		if len(groups) == 0 || slices.ContainsFunc(groups, func(group string) bool { return !arm.Same(group, linkGroup) }) {
			return groupInvalid.Refuse("groupIds", "The groupIds of a connection to a private link scope must be [%q].", linkGroup)
		}
		state := arm.Doc{"status": "Pending", "description": cmp.Or(link.Text("properties.requestMessage"), "Awaiting approval"),
			"actionsRequired": "None"}
		// A declared link would ask this of an endpoint's every target, whatever its type.
		if scopeLinks(w.New.Body, automaticLinks)[id] != nil {
			if err := w.RequireLinked(scopeType+"/privateEndpointConnectionsApproval/action", scope.ID); err != nil {
				return err
			}
			state["status"], state["description"] = approved, "Approved automatically"
		}
		body := arm.Doc{}
		body.Set(connectionState, state)
		if _, err := w.Ensure(connectionID(scope.ID, w.New), connectionVersion, body); err != nil {
			return err
		}
	}
	return nil
}

// disconnect deletes an endpoint's connections to all scopes but those to keep.
func disconnect(tx *resource.Tx, endpoint *resource.Record, keep map[arm.ID]arm.Doc) {
	for scope := range scopeLinks(endpoint.Body, automaticLinks, manualLinks) {
		if keep[scope] == nil {
			tx.Delete(connectionID(scope, endpoint))
		}
	}
}
