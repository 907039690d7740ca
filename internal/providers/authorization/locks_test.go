package authorization_test

import (
	"net/http"
	"testing"

	a "github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestLocksHoldForWhatLiesBelowAndForWhatHoldsThem(t *testing.T) {
	rig := a.NewRig(t)
	group := rig.Group(t)
	workspace, other := group.Child("providers/Microsoft.OperationalInsights/workspaces/w"),
		group.Child("providers/Microsoft.Web/sites/s")
	const body, level, lock = `{"location": "westeurope"}`, `{"properties": {"level": %q}}`,
		"providers/Microsoft.Authorization/locks/keep"
	rig.ExpectRules(t, h.GroupVersion,
		a.Put("", workspace, body),
		a.Put("", other, body),
		a.Put("lock-invalid", workspace.Child(lock), level, "Forever"),
		a.Put("", workspace.Child(lock), level, "cannotdelete"),
		a.Delete("scope-locked", workspace),
		a.Delete("scope-locked", group),
		a.Put("", workspace, body),
		a.Post("", workspace.Child("sharedKeys"), ""),
		a.Delete("", other),

		a.Put("", group.Child(lock), level, "ReadOnly"),
		a.Put("scope-locked", workspace, body),
		a.Put("scope-locked", other, body),
		a.Post("scope-locked", workspace.Child("sharedKeys"), ""),
		a.Get("", workspace),
	)
	listed := rig.Do(t, http.MethodGet, group.Child("providers/Microsoft.Authorization/locks"), h.GroupVersion, nil)
	h.Equal(t, "the group's locks", len(listed.Objects("value")), 2)
	rig.ExpectRules(t, h.GroupVersion, a.Delete("", workspace.Child(lock)), a.Delete("", group.Child(lock)), a.Delete("", group))
}
