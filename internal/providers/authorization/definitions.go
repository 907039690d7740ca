package authorization

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var (
	roleMissing    = arm.NewRule("role-missing", 404, "RoleDefinitionDoesNotExist", arm.Inferred, "A role that does not exist is read.")
	roleID         = arm.NewRule("role-id", 400, "InvalidRoleDefinitionId", arm.Inferred, "A role definition's name is not a GUID.")
	roleIncomplete = arm.NewRule("role-incomplete", 400, "InvalidParameter", arm.Inferred,
		"A role definition lacks a `roleName`, or well-formed `permissions`.")
	roleScopes = arm.NewRule("role-scopes-missing", 400, "MissingAssignableScopes", arm.Inferred,
		"A role definition has no `assignableScopes`.")
	roleNameTaken = arm.NewRule("role-name-taken", 409, "RoleDefinitionWithSameNameExists", arm.Inferred,
		"Another role has that `roleName`.")
	roleAssigned = arm.NewRule("role-assigned", 409, "RoleDefinitionHasAssignments", arm.Inferred,
		"A role that is still assigned is deleted.")
)

// definitionID is where a definition lives, under whichever scope it is named.
func (r *Roles) definitionID(guid string) arm.ID {
	return r.scope().Child("providers", definitionType, strings.ToLower(guid))
}

// definition returns a built-in or custom role, or nil.
func (r *Roles) definition(view *resource.View, id arm.ID) *resource.Record {
	if record := r.builtInDefinition(id); record != nil {
		return record
	}
	return view.Get(r.definitionID(id.Name()))
}

func (r *Roles) builtInDefinition(id arm.ID) *resource.Record {
	if body := builtInBody(arm.Fold(id.Name())); body != nil {
		return &resource.Record{ID: r.definitionID(id.Name()), Type: definitionType, Body: body}
	}
	return nil
}

// named lists the roles of a name, or all for "".
func (r *Roles) named(view *resource.View, name string) []*resource.Record {
	records := slices.DeleteFunc(view.List(definitionType, ""), func(record *resource.Record) bool {
		return name != "" && !record.Body.Is("properties.roleName", name)
	})
	for guid, role := range builtInRoles() {
		if name == "" || arm.Same(role.Name, name) {
			records = append(records, r.builtInDefinition(r.definitionID(guid)))
		}
	}
	return records
}

func (r *Roles) listDefinitions(c *resource.Call) ([]*resource.Record, error) {
	terms, err := c.FilterTerms("roleName", "type", "atScopeAndBelow")
	return slices.DeleteFunc(r.named(c.View, terms["rolename"]), func(record *resource.Record) bool {
		return terms["type"] != "" && !record.Body.Is("properties.type", terms["type"])
	}), err
}

func (r *Roles) definitions() *resource.Type {
	return &resource.Type{
		Name: definitionType, Versions: roleVersions, Scope: resource.Anywhere, Stateless: true,
		UpdateStatus: http.StatusCreated, EchoDelete: true,
		Locate:  func(id arm.ID) arm.ID { return r.definitionID(id.Name()) },
		BuiltIn: r.builtInDefinition, Admit: r.admitDefinition, AdmitDelete: admitDefinitionDelete,
		List: r.listDefinitions,
		// Terraform waits until an update shows in updatedOn.
		Present: presentTimes,
	}
}

// roleRoutes serve the built-in roles outside any subscription.
func (r *Roles) roleRoutes() []resource.Action {
	const path = "providers/" + definitionType
	unscoped := func(record *resource.Record) arm.Doc {
		name := record.ID.Name()
		return arm.Doc{"id": "/" + path + "/" + name, "name": name, "type": definitionType, "properties": record.Body["properties"]}
	}
	return []resource.Action{{
		Method: http.MethodGet, Path: path + "/*",
		Read: func(_ context.Context, c *resource.Call) (any, error) {
			id := r.definitionID(c.Args[0])
			if record := r.builtInDefinition(id); record != nil {
				return unscoped(record), nil
			}
			return nil, noSuchRole(roleMissing, id)
		},
	}, {
		Method: http.MethodGet, Path: path,
		Read: func(_ context.Context, c *resource.Call) (any, error) {
			records, err := r.listDefinitions(c)
			slices.SortFunc(records, func(a, b *resource.Record) int { return cmp.Compare(a.ID, b.ID) })
			docs := []arm.Doc{}
			for _, record := range records {
				if record.Body.Is("properties.type", "BuiltInRole") {
					docs = append(docs, unscoped(record))
				}
			}
			return arm.Doc{"value": docs}, err
		},
	}}
}

func noSuchRole(rule *arm.Rule, id arm.ID) error {
	return rule.Refuse("", "There is no role definition %q. `az role definition list` shows the roles.", id.Name())
}

func (r *Roles) admitDefinition(w *resource.Write) error {
	p := w.New.Body.Ensure("properties")
	p.Delete("createdOn", "updatedOn")
	p.Set("type", "CustomRole")
	permissions, err := permissionsOf(w.New)
	switch {
	case !arm.IsGUID(w.ID.Name()):
		return roleID.Refuse("", "A role definition's name must be a GUID, not %q.", w.ID.Name())
	case p.Text("roleName") == "":
		return roleIncomplete.Refuse("properties.roleName", "A role definition needs a roleName.")
	case err != nil || len(permissions) == 0:
		return roleIncomplete.Refuse("properties.permissions",
			"A role definition needs permissions: objects whose actions, notActions, dataActions and notDataActions are lists of strings.")
	case len(p.Texts("assignableScopes")) == 0:
		return roleScopes.Refuse("", "A role definition needs assignableScopes.")
	}
	for _, other := range r.named(w.Tx.View, p.Text("roleName")) {
		if !other.ID.Is(w.ID) && !w.OldBody().Is("properties.roleName", p.Text("roleName")) {
			return roleNameTaken.Refuse("", "There already is a role named %q.", p.Text("roleName"))
		}
	}
	return nil
}

func admitDefinitionDelete(w *resource.Write) error {
	for _, assignment := range w.Tx.List(assignmentType, "") {
		if w.Old.ID.Is(arm.ID(assignment.Body.Text("properties.roleDefinitionId"))) {
			return roleAssigned.Refuse("", "The role is still assigned by %s.", assignment.ID)
		}
	}
	return nil
}
