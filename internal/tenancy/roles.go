package tenancy

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const (
	definitionType = "Microsoft.Authorization/roleDefinitions"
	assignmentType = "Microsoft.Authorization/roleAssignments"
)

var roleVersions = []string{"2022-04-01"}

// definitionID is where a definition lives, under whichever scope it is named.
func (d *Directory) definitionID(guid string) arm.ID {
	return d.scope().Child("providers", definitionType, strings.ToLower(guid))
}

func (d *Directory) firstAssignmentID() arm.ID {
	return d.scope().Child("providers", assignmentType, d.FirstClient)
}

// definition returns a built-in or custom role, or nil.
func (d *Directory) definition(view *resource.View, id arm.ID) *resource.Record {
	if record := d.builtInDefinition(id); record != nil {
		return record
	}
	return view.Get(d.definitionID(id.Name()))
}

func (d *Directory) builtInDefinition(id arm.ID) *resource.Record {
	role, ok := builtInRoles[strings.ToLower(id.Name())]
	if !ok {
		return nil
	}
	list := func(actions []string) []string { return append([]string{}, actions...) }
	body := arm.Doc{}
	body.Set("properties", arm.Doc{
		"roleName": role.name, "type": "BuiltInRole", "description": "", "assignableScopes": []string{"/"},
		"permissions": []permission{{list(role.Actions), list(role.NotActions), list(role.DataActions), list(role.NotDataActions)}},
	})
	return &resource.Record{ID: d.definitionID(id.Name()), Type: definitionType, Body: body}
}

func (d *Directory) allDefinitions(view *resource.View) []*resource.Record {
	records := view.List(definitionType, "")
	for guid := range builtInRoles {
		records = append(records, d.builtInDefinition(d.definitionID(guid)))
	}
	return records
}

func (d *Directory) definitions() *resource.Type {
	return &resource.Type{
		Name: definitionType, Versions: roleVersions, Scope: resource.Anywhere, Stateless: true,
		UpdateStatus: http.StatusCreated, EchoDelete: true,
		Locate:  func(id arm.ID) arm.ID { return d.definitionID(id.Name()) },
		BuiltIn: d.builtInDefinition, Admit: d.admitDefinition, AdmitDelete: admitDefinitionDelete,
		List: func(c *resource.Call) ([]*resource.Record, error) {
			terms, err := filterTerms(c.Query.Get("$filter"), "roleName", "type", "atScopeAndBelow")
			return slices.DeleteFunc(d.allDefinitions(c.View), func(r *resource.Record) bool {
				return terms["rolename"] != "" && !r.Body.Is("properties.roleName", terms["rolename"]) ||
					terms["type"] != "" && !r.Body.Is("properties.type", terms["type"])
			}), err
		},
		// Terraform waits until an update shows in updatedOn.
		Present: presentTimes,
	}
}

func presentTimes(record *resource.Record, _ string, response arm.Doc) {
	if record.Created.By != "" {
		response.Set("properties.createdOn", record.Created.At)
		response.Set("properties.updatedOn", record.Modified.At)
	}
}

func (d *Directory) roleRoutes() []resource.Action {
	return []resource.Action{{
		Method: http.MethodGet, Path: "providers/" + definitionType + "/*",
		Read: func(_ context.Context, c *resource.Call) (any, error) {
			id := arm.ID("/providers/" + definitionType).Child(c.Args[0])
			record := d.builtInDefinition(id)
			if record == nil {
				return nil, noSuchRole(http.StatusNotFound, id)
			}
			return arm.Doc{"id": id, "name": id.Name(), "type": definitionType, "properties": record.Body["properties"]}, nil
		},
	}}
}

func noSuchRole(status int, id arm.ID) error {
	return arm.Errorf(status, "RoleDefinitionDoesNotExist", "There is no role definition %q. `az role definition list` shows the roles that Aksle has.", id.Name())
}

func (d *Directory) admitDefinition(w *resource.Write) error {
	p := w.New.Body.Ensure("properties")
	p.Delete("createdOn", "updatedOn")
	p.Set("type", "CustomRole")
	permissions, err := permissionsOf(w.New)
	switch {
	case !arm.IsGUID(w.ID.Name()):
		return arm.Errorf(http.StatusBadRequest, "InvalidRoleDefinitionId", "A role definition's name must be a GUID, not %q.", w.ID.Name())
	case p.Text("roleName") == "":
		return arm.Invalid("properties.roleName", "A role definition needs a roleName.")
	case err != nil || len(permissions) == 0:
		return arm.Invalid("properties.permissions", "A role definition needs permissions: objects whose actions, notActions, dataActions and notDataActions are lists of strings.")
	case len(p.Texts("assignableScopes")) == 0:
		return arm.Errorf(http.StatusBadRequest, "MissingAssignableScopes", "A role definition needs assignableScopes.")
	}
	for _, other := range d.allDefinitions(w.Tx.View) {
		if !other.ID.Is(w.ID) && other.Body.Is("properties.roleName", p.Text("roleName")) {
			return arm.Errorf(http.StatusConflict, "RoleDefinitionWithSameNameExists", "There already is a role named %q.", p.Text("roleName"))
		}
	}
	return nil
}

func admitDefinitionDelete(w *resource.Write) error {
	for _, assignment := range w.Tx.List(assignmentType, "") {
		if w.Old.ID.Is(arm.ID(assignment.Body.Text("properties.roleDefinitionId"))) {
			return arm.Errorf(http.StatusConflict, "RoleDefinitionHasAssignments", "The role is still assigned by %s.", assignment.ID)
		}
	}
	return nil
}

func (d *Directory) assignments() *resource.Type {
	return &resource.Type{
		Name: assignmentType, Versions: roleVersions, Scope: resource.Anywhere, Stateless: true, EchoDelete: true,
		Admit: d.admitAssignment, List: listAssignments,
		AdmitDelete: func(w *resource.Write) error {
			if w.Old.ID.Is(d.firstAssignmentID()) {
				return arm.Errorf(http.StatusPreconditionFailed, "CannotDeleteLastRbacAdminAssignment", "The first client stays Owner, so that the server always has one.")
			}
			return nil
		},
		Missing: func(id arm.ID) error {
			return arm.Errorf(http.StatusNotFound, "RoleAssignmentNotFound", "There is no role assignment %q.", id.Name())
		},
		Present: presentTimes,
	}
}

func (d *Directory) admitAssignment(w *resource.Write) error {
	p, scope := w.New.Body.Ensure("properties"), w.New.ID.Parent()
	roleID := arm.CleanID(p.Text("roleDefinitionId"))
	role := d.definition(w.Tx.View, roleID)
	switch {
	case !arm.IsGUID(w.ID.Name()):
		return arm.Errorf(http.StatusBadRequest, "InvalidRoleAssignmentId", "A role assignment's name must be a GUID, not %q.", w.ID.Name())
	case !arm.IsGUID(p.Text("principalId")):
		return arm.Errorf(http.StatusBadRequest, "InvalidPrincipalId", "The principalId %q must be a GUID.", p.Text("principalId"))
	case role == nil:
		return noSuchRole(http.StatusBadRequest, roleID)
	case !slices.ContainsFunc(role.Body.Texts("properties.assignableScopes"), func(s string) bool { return scope.Within(arm.CleanID(s)) }):
		return arm.Errorf(http.StatusBadRequest, "RoleDefinitionNotAssignable", "The role is assignable within %q, not at %s.", role.Body.Texts("properties.assignableScopes"), scope)
	case p.Text("condition") != "": // storing it would grant more than was asked for
		return arm.Errorf(http.StatusBadRequest, "NotImplemented", "Aksle does not evaluate conditions on role assignments.").At("properties.condition")
	}
	p.Delete("createdOn", "updatedOn")
	p.Set("roleDefinitionId", string(role.ID))
	p.Set("scope", string(scope))
	p.Default("principalType", "ServicePrincipal")
	same := func(other *resource.Record) bool {
		return other.Body.Is("properties.principalId", p.Text("principalId")) && other.Body.Is("properties.roleDefinitionId", string(role.ID))
	}
	if w.Old != nil && !same(w.Old) {
		return arm.Errorf(http.StatusBadRequest, "RoleAssignmentUpdateNotPermitted", "An assignment's principal and role cannot change. Make a new one.")
	}
	for _, other := range w.Tx.List(assignmentType, scope.Child("providers", assignmentType)) {
		if other != w.New && same(other) {
			return arm.Errorf(http.StatusConflict, "RoleAssignmentExists", "The principal already has this role here, through %s.", other.ID.Name())
		}
	}
	return nil
}

// listAssignments lists those at, above and, unless the filter says atScope(), below the scope.
func listAssignments(c *resource.Call) ([]*resource.Record, error) {
	terms, err := filterTerms(c.Query.Get("$filter"), "atScope", "principalId", "assignedTo")
	_, atScope := terms["atscope"]
	principal := terms["principalid"] + terms["assignedto"]
	return slices.DeleteFunc(c.View.List(assignmentType, ""), func(r *resource.Record) bool {
		applies := c.ID.Within(r.ID.Parent()) || !atScope && r.ID.Within(c.ID)
		return !applies || principal != "" && !r.Body.Is("properties.principalId", principal)
	}), err
}
