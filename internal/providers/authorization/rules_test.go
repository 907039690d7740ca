package authorization_test

import (
	"strconv"
	"testing"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	a "github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestRulesOfRolesAndAssignments(t *testing.T) {
	rig := a.NewRig(t)
	group, reader := rig.Group(t), "acdd72a7-3385-48ef-bd42-f606fba81ae7"
	roles, assignments := rig.Scope().Child("providers/Microsoft.Authorization/roleDefinitions"),
		"providers/Microsoft.Authorization/roleAssignments"
	role, assignment, principal := roles.Child(uuid.NewString()), group.Child(assignments, uuid.NewString()), uuid.NewString()
	const (
		defined  = `{"properties": {"roleName": %q, "assignableScopes": [%s], "permissions": [{"actions": ["*/read"]}]}}`
		assigned = `{"properties": {"roleDefinitionId": %q, "principalId": %q, "condition": %q}}`
	)
	scope := strconv.Quote(string(group))
	rig.ExpectRules(t, h.RoleVersion,
		a.Get("role-missing", arm.ID("/providers/Microsoft.Authorization/roleDefinitions").Child(principal)),
		a.Put("role-id", roles.Child("mine"), defined, "Mine", scope),
		a.Put("role-incomplete", role, defined, "", scope),
		a.Put("role-scopes-missing", role, defined, "Mine", ""),
		a.Put("role-name-taken", role, defined, "reader", scope),
		a.Put("built-in", roles.Child(reader), defined, "Mine", scope),
		a.Put("", role, defined, "Mine", scope),

		a.Get("assignment-missing", assignment),
		a.Put("assignment-id", group.Child(assignments, "mine"), assigned, role, principal, ""),
		a.Put("assignment-principal", assignment, assigned, role, "me", ""),
		a.Put("assignment-role-unknown", assignment, assigned, roles.Child(principal), principal, ""),
		a.Put("assignment-scope", rig.Scope().Child(assignments, principal), assigned, role, principal, ""),
		a.Put("assignment-condition", assignment, assigned, role, principal, "true"),
		a.Put("", assignment, assigned, role, principal, ""),
		a.Put("assignment-change", assignment, assigned, reader, principal, ""),
		a.Put("assignment-duplicate", group.Child(assignments, principal), assigned, role, principal, ""),
		a.Delete("role-assigned", role),
		a.Delete("last-owner", rig.Scope().Child(assignments, rig.Directory.FirstClient)),
	)
}

func TestRulesOfPrincipals(t *testing.T) {
	rig := a.NewRig(t)
	principals := rig.Scope().Child("providers/Aksle.Directory/principals")
	rig.ExpectRules(t, "2026-01-01",
		a.Put("principal-group", principals.Child("p"), `{"properties": {"groups": ["admins"]}}`),
		a.Delete("first-client", principals.Child("owner")),
	)
}
