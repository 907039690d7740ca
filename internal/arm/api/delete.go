package api

import (
	"cmp"
	"net/http"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func (x *exchange) delete() error {
	var accepted change
	if err := x.Repository.Update(x.ctx, func(tx *resource.Tx) (err error) {
		accepted, err = x.admitDelete(tx)
		return err
	}); err != nil {
		return err
	}
	if accepted.operation == nil {
		x.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	status := http.StatusOK
	if x.t.DeletesInBackground() {
		status = http.StatusAccepted
	}
	status = cmp.Or(x.t.DeleteStatus, status)
	if x.t.Pace != resource.Immediate || x.t.DeletesInBackground() {
		x.announce(accepted, status)
	}
	if x.t.EchoDelete {
		x.respond(status, accepted.view, accepted.record)
	} else {
		x.w.WriteHeader(status)
	}
	return nil
}

func (x *exchange) admitDelete(tx *resource.Tx) (change, error) {
	if err := x.refuseBuiltIn(); err != nil {
		return change{}, err
	}
	old := tx.Get(x.ID)
	if old == nil && x.t.Name == arm.GroupType {
		return change{}, arm.NotFound(x.ID)
	}
	if old == nil {
		return change{}, x.checkAncestors(tx.View, x.ID.Parent(), false)
	}
	// A forced deletion overtakes one that is stuck.
	if running := tx.Operation(old.Operation); old.Deleting && running != nil && !x.Forced() {
		return change{tx.View, old, running}, nil
	}
	if err := x.checkConditions(old); err != nil {
		return change{}, err
	}
	write := &resource.Write{Request: x.Request, Tx: tx, Old: old, New: tx.Edit(x.ID)}
	if x.t.AdmitDelete != nil {
		if err := x.t.AdmitDelete(write); err != nil {
			return change{}, err
		}
	}
	if x.t.DeletesInBackground() {
		tx.MarkDeleting(write.New)
		return x.begin(tx, write.New, false, true), nil
	}
	tx.Delete(x.ID)
	return x.done(tx, old), nil
}
