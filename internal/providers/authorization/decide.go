package authorization

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// permission is one block of a role definition.
type permission struct {
	Actions        []string `json:"actions"`
	NotActions     []string `json:"notActions"`
	DataActions    []string `json:"dataActions"`
	NotDataActions []string `json:"notDataActions"`
	// A Condition is not evaluated. What it would limit is not allowed at all.
	Condition        string `json:"condition,omitempty"`
	ConditionVersion string `json:"conditionVersion,omitempty"`
}

var limitedAction = regexp.MustCompile(`(?i)ActionMatches\s*\{\s*'([^']*)'`)

func (p permission) withoutLimited() permission {
	for _, match := range limitedAction.FindAllStringSubmatch(p.Condition, -1) {
		p.NotActions, p.NotDataActions = append(p.NotActions, match[1]), append(p.NotDataActions, match[1])
	}
	return p
}

type grant struct {
	scope       arm.ID
	permissions []permission
}

func init() {
	resource.IndexBy(assignmentType, func(assignment *resource.Record) string { return assignment.Body.Text("properties.principalId") })
}

func permissionsOf(definition *resource.Record) ([]permission, error) {
	var view struct {
		Permissions []permission `json:"permissions"`
	}
	err := definition.Body.Object("properties").Decode(&view)
	for i, p := range view.Permissions {
		view.Permissions[i] = p.withoutLimited()
	}
	return view.Permissions, err
}

func (r *Roles) grants(view *resource.View, caller resource.Caller) (grants []grant) {
	for _, principal := range append([]string{caller.ObjectID}, caller.Groups...) {
		type grantee string
		grants = append(grants, resource.Memo(view, grantee(principal), func() []grant { return r.grantedTo(view, principal) })...)
	}
	return grants
}

func (r *Roles) grantedTo(view *resource.View, principal string) (grants []grant) {
	for assignment := range view.Keyed(assignmentType, principal, "") {
		if role := r.definition(view, arm.ID(assignment.Body.Text("properties.roleDefinitionId"))); role != nil {
			grants = append(grants, grant{arm.ID(*resource.Derive(assignment, scopeOf)), allowedBy(role)})
		}
	}
	return grants
}

type assignedScope arm.ID

func scopeOf(assignment *resource.Record) *assignedScope {
	return new(assignedScope(assignment.ID.Parent()))
}

// allowedByBuiltIn holds the permissions of each built-in role that has been assigned.
var allowedByBuiltIn sync.Map

func allowedBy(role *resource.Record) []permission {
	read := func(role *resource.Record) *[]permission {
		permissions, _ := permissionsOf(role) // checked when it was admitted
		return &permissions
	}
	if role.UID != "" {
		return *resource.Derive(role, read)
	}
	known, ok := allowedByBuiltIn.Load(role.ID.Name())
	if !ok {
		known, _ = allowedByBuiltIn.LoadOrStore(role.ID.Name(), *read(role))
	}
	return known.([]permission)
}

// Allows reports whether a role of the caller's allows a management action on a scope.
// The empty action asks whether the caller has any role at all.
func (r *Roles) Allows(view *resource.View, caller resource.Caller, action string, scope arm.ID) bool {
	if action == "" {
		return len(r.grants(view, caller)) > 0
	}
	return r.permits(view, caller, scope, func(p permission) bool { return covers(p.Actions, action) && !covers(p.NotActions, action) })
}

// AllowsData is Allows for an action inside a resource, such as reading a cluster's pods.
func (r *Roles) AllowsData(view *resource.View, caller resource.Caller, action string, scope arm.ID) bool {
	return r.permits(view, caller, scope, func(p permission) bool {
		return covers(p.DataActions, action) && !covers(p.NotDataActions, action)
	})
}

func (r *Roles) permits(view *resource.View, caller resource.Caller, scope arm.ID, allows func(permission) bool) bool {
	return slices.ContainsFunc(r.grants(view, caller), func(g grant) bool {
		return scope.Within(g.scope) && slices.ContainsFunc(g.permissions, allows)
	})
}

// covers lets "/*/" stand for no segment too: Azure's own roles allow "userAssignedIdentities/assign/action" that way.
func covers(patterns []string, action string) bool {
	return slices.Contains(patterns, "*") || slices.ContainsFunc(patterns, func(pattern string) bool {
		action = strings.ToLower(action)
		pattern = strings.ToLower(pattern)
		return wildcardMatch(pattern, action) || wildcardMatch(strings.ReplaceAll(pattern, "/*/", "/"), action)
	})
}

// wildcardMatch lets "*" stand for any text, slashes included.
func wildcardMatch(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}
