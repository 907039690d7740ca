package authorization

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const (
	lockType     = "Microsoft.Authorization/locks"
	maxLockNotes = 512
)

var (
	scopeLocked = arm.NewRule("scope-locked", 409, "ScopeLocked", arm.Reported,
		"Something is deleted that has a lock on it, above it or within it; or changed, or its action is posted, under a `ReadOnly` lock.")
	lockInvalid = arm.NewRule("lock-invalid", 400, "InvalidRequestContent", arm.Inferred,
		"A lock's level is neither `CanNotDelete` nor `ReadOnly`, or its notes have over 512 characters.")
)

func locks() *resource.Type {
	return &resource.Type{
		Name: lockType, Scope: resource.Anywhere, Versions: []string{"2016-09-01", "2020-05-01"}, Stateless: true, Admit: admitLock,
		// A scope's list has the locks that hold for it, and those within it.
		List: func(c *resource.Call) ([]*resource.Record, error) {
			terms, err := c.FilterTerms("atScope")
			_, atScope := terms["atscope"]
			return slices.DeleteFunc(c.View.List(lockType, ""), func(lock *resource.Record) bool {
				return !c.ID.Within(lock.ID.Parent()) && (atScope || !lock.ID.Within(c.ID))
			}), err
		},
	}
}

func admitLock(w *resource.Write) error {
	p := w.New.Body.Ensure("properties")
	w.New.Body = arm.Doc{"properties": p}
	if utf8.RuneCountInString(p.Text("notes")) > maxLockNotes {
		return lockInvalid.Refuse("properties.notes", "A lock's notes may have %d characters.", maxLockNotes)
	}
	for _, level := range []string{"CanNotDelete", "ReadOnly"} {
		if p.Is("level", level) {
			p.Set("level", level)
			return nil
		}
	}
	return lockInvalid.Refuse("properties.level", "A lock's level is %q; it must be CanNotDelete or ReadOnly.", p.Text("level"))
}

// CheckLocks refuses a change, or a deletion, that a lock forbids. Locks hold for Owners too, but not for locks,
// nor for Aksle's own types, which Azure keeps outside ARM.
func CheckLocks(view *resource.View, id arm.ID, deletion bool) error {
	for lock := range view.ListAfter(lockType, "", "") {
		scope := lock.ID.Parent()
		holds := id.Within(scope) && (deletion || lock.Body.Is("properties.level", "ReadOnly")) || deletion && scope.Within(id)
		if name := id.Type(); holds && !arm.Same(name, lockType) && !strings.HasPrefix(arm.Fold(name), "aksle.") {
			return scopeLocked.Refuse("", "%q cannot be %s while %s has the %s lock %q. Remove the lock first.",
				id.Name(), map[bool]string{true: "deleted", false: "changed"}[deletion], scope, lock.Body.Text("properties.level"), lock.ID.Name())
		}
	}
	return nil
}
