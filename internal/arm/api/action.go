package api

import (
	"net/http"

	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func (x *exchange) act() error {
	if err := x.readBody(); err != nil {
		return err
	}
	if x.action.Read != nil {
		return x.readAction()
	}
	var accepted change
	write := &resource.Write{Request: x.Request}
	if err := x.Repository.Update(x.ctx, func(tx *resource.Tx) (err error) {
		write.Tx = tx
		accepted, err = x.admitAction(write)
		return err
	}); err != nil {
		return err
	}
	if write.Result != nil {
		x.w.Header().Set("Cache-Control", "no-store")
		WriteJSON(x.w, http.StatusOK, write.Result)
		return nil
	}
	x.announce(accepted, http.StatusAccepted)
	if x.action.Echo {
		x.respond(http.StatusAccepted, accepted.view, accepted.record)
	} else {
		x.w.WriteHeader(http.StatusAccepted)
	}
	return nil
}

func (x *exchange) readAction() (err error) {
	var record *resource.Record
	if x.t != nil {
		if record, err = x.find(x.view); err != nil {
			return err
		}
	}
	result, err := x.action.Read(x.ctx, x.call(record))
	if err != nil {
		return err
	}
	x.w.Header().Set("Cache-Control", "no-store")
	if result == nil {
		x.w.WriteHeader(http.StatusNoContent)
	} else {
		WriteJSON(x.w, http.StatusOK, result)
	}
	return nil
}

func (x *exchange) admitAction(write *resource.Write) (_ change, err error) {
	tx, background := write.Tx, x.action.State != ""
	if write.Old, err = x.find(tx.View); err != nil {
		return change{}, err
	}
	if err := x.checkAncestors(tx.View, x.ID.Parent(), true); err != nil {
		return change{}, err
	}
	if background {
		if repeated, err := x.checkIdle(tx, write.Old); repeated.operation != nil || err != nil {
			return repeated, err
		}
	}
	write.New = tx.Edit(x.ID)
	if background {
		write.New.State = x.action.State
	}
	if err := x.action.Write(write); err != nil {
		return change{}, err
	}
	x.stamp(write.New)
	if background {
		return x.begin(tx, write.New, false, true), nil
	}
	return x.done(tx, write.New), nil
}
