package privatelink

import (
	"cmp"
	"slices"
	"strings"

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
	t.Removed = func(tx *resource.Tx, endpoint *resource.Record) {
		disconnect(&resource.Write{Tx: tx, Old: endpoint}, nil)
	}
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
	disconnect(w, links)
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
		if groups := link.Texts("properties.groupIds"); len(groups) == 0 || slices.ContainsFunc(groups, func(g string) bool {
			return !strings.EqualFold(g, linkGroup)
		}) {
			return groupInvalid.Refuse("groupIds", "The groupIds of a connection to a private link scope must be [%q].", linkGroup)
		}
		state := arm.Doc{"status": "Pending", "description": cmp.Or(link.Text("properties.requestMessage"), "Awaiting approval"),
			"actionsRequired": "None"}
		if scopeLinks(w.New.Body, automaticLinks)[id] != nil {
			if err := w.RequireLinked(scopeType+"/privateEndpointConnectionsApproval/action", scope.ID); err != nil {
				return err
			}
			state["status"], state["description"] = approved, "Approved automatically"
		}
		body := arm.Doc{}
		body.Set("properties.privateEndpoint.id", string(w.New.ID))
		body.Set(connectionState, state)
		w.Tx.Put(resource.NewRecord(connectionID(scope.ID, w.New), connectionType, body))
	}
	return nil
}

// disconnect deletes an endpoint's connections to all scopes but those to keep.
func disconnect(w *resource.Write, keep map[arm.ID]arm.Doc) {
	for scope := range scopeLinks(w.OldBody(), automaticLinks, manualLinks) {
		if keep[scope] == nil {
			w.Tx.Delete(connectionID(scope, w.Old))
		}
	}
}
