package authorization

import (
	"regexp"
	"slices"
	"strings"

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

// grantsByPrincipal resolves all assignments, once for a view.
func (r *Roles) grantsByPrincipal(view *resource.View) map[string][]grant {
	type key struct{}
	return resource.Memo(view, key{}, func() map[string][]grant {
		grants, roles := map[string][]grant{}, map[string][]permission{}
		for _, assignment := range view.List(assignmentType, "") {
			p := assignment.Body.Object("properties")
			role := p.Text("roleDefinitionId")
			if _, seen := roles[role]; !seen {
				roles[role], _ = permissionsOf(r.definition(view, arm.ID(role))) // checked when it was admitted
			}
			principal := strings.ToLower(p.Text("principalId"))
			grants[principal] = append(grants[principal], grant{assignment.ID.Parent(), roles[role]})
		}
		return grants
	})
}

func permissionsOf(definition *resource.Record) ([]permission, error) {
	var view struct {
		Permissions []permission `json:"permissions"`
	}
	if definition == nil {
		return nil, nil
	}
	err := definition.Body.Object("properties").Decode(&view)
	for i, p := range view.Permissions {
		view.Permissions[i] = p.withoutLimited()
	}
	return view.Permissions, err
}

func (r *Roles) grants(view *resource.View, caller resource.Caller) []grant {
	all := r.grantsByPrincipal(view)
	grants := slices.Clip(all[caller.ObjectID])
	for _, group := range caller.Groups {
		grants = append(grants, all[group]...)
	}
	return grants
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
	action = strings.ToLower(action)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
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
