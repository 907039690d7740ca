package manager

import (
	"cmp"
	"net/http"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func (x *call) delete() (Result, error) {
	accepted, err := x.transact(x.admitDelete)
	if err != nil || accepted.operation == nil {
		return Result{Status: http.StatusNoContent}, err
	}
	running := accepted.operation.Status == resource.InProgress
	result := Result{Status: cmp.Or(x.t.DeleteStatus, http.StatusOK)}
	if running {
		result.Status = cmp.Or(x.t.DeleteStatus, http.StatusAccepted)
	}
	if x.t.EchoDelete {
		result = x.showing(result.Status, accepted.view, accepted.record)
	}
	if running || x.t.Pace != resource.Immediate {
		result = x.announcing(result, accepted)
	}
	return result, nil
}

func (x *call) admitDelete(tx *resource.Tx) (change, error) {
	if err := x.refuseBuiltIn(); err != nil {
		return change{}, err
	}
	old := tx.Get(x.ID)
	switch {
	case old == nil && x.t.Name == arm.GroupType:
		return change{}, arm.NotFound(x.ID)
	case old == nil:
		return change{}, x.checkAncestors(tx.View, x.ID.Parent(), false)
	case old.Is(resource.UnreadableType) && x.t.Name == arm.GroupType:
		old = resource.NewRecord(x.ID, x.t.Name, arm.Doc{}) // what it holds is sound, and goes as usual
		tx.Put(old)
	case old.Is(resource.UnreadableType):
		w := x.newWrite(tx, old, old)
		err := w.Remove(x.ID)
		return done(w), err
	}
	// A forced deletion overtakes one that is stuck.
	if running := tx.Operation(old.Operation); old.Deleting && running != nil && !x.Forced() {
		return change{view: tx.View, record: old, operation: running}, nil
	}
	if err := x.checkConditions(old); err != nil {
		return change{}, err
	}
	// A group's deletion is accepted, and fails later on what is in use, as on Azure.
	if x.t.Name != arm.GroupType {
		if err := x.Catalog.CheckUnused(tx.View, x.ID); err != nil {
			return change{}, err
		}
	}
	w := x.newWrite(tx, old, tx.Edit(x.ID))
	if x.t.AdmitDelete != nil {
		if err := x.t.AdmitDelete(w); err != nil {
			return change{}, err
		}
	}
	if x.t.DeletesInBackground() || len(tx.LastBelow(x.ID, largeRemoval)) == largeRemoval {
		tx.MarkDeleting(w.New)
		return x.begin(w, true), nil
	}
	x.Catalog.Remove(tx, x.ID)
	return done(w), nil
}

// With this many records below it, a resource of any type is deleted in the background.
const largeRemoval = 2 * resource.RemovalBatch
