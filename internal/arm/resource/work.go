package resource

import (
	"context"
	"errors"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
)

// ErrSuperseded ends work on a record that has newer work, another holder, or no longer exists.
var ErrSuperseded = errors.New("the record has changed")

// Work is one run of a reconciler.
type Work struct {
	Repository *Repository
	// Record is as the run found it, or as its latest Update left it.
	Record *Record
	// OnSuccess and OnFailure, if set, run in the transaction that settles the record.
	OnSuccess, OnFailure func(tx *Tx, record *Record)
	// Again asks for another run after this long.
	Again time.Duration
}

// Update changes the record and any others, unless the work is superseded.
func (w *Work) Update(ctx context.Context, change func(tx *Tx, record *Record) error) error {
	var updated *Record
	err := w.Repository.Update(ctx, func(tx *Tx) error {
		record, anchor := tx.Get(w.Record.ID), tx.Anchor(w.Record.ID)
		if record == nil || record.UID != w.Record.UID || record.Generation != w.Record.Generation ||
			anchor == nil || anchor.Holder != w.Repository.Self() {
			return ErrSuperseded
		}
		updated = tx.Edit(record.ID)
		return change(tx, updated)
	})
	if err == nil {
		w.Record = updated
	}
	return err
}

// DeleteOthers deletes other resources in the background, and waits for them.
func (w *Work) DeleteOthers(ctx context.Context, ids ...arm.ID) error {
	var operations []string
	if err := w.Update(ctx, func(tx *Tx, _ *Record) error {
		operations = nil
		for _, id := range ids {
			other := tx.Edit(id)
			if other == nil {
				continue
			}
			if !other.Deleting || other.Operation == "" {
				tx.MarkDeleting(other)
				tx.Delegate(other, "delete", w.Record.ID)
			}
			operations = append(operations, other.Operation)
		}
		return nil
	}); err != nil {
		return err
	}
	return w.AwaitOperations(ctx, operations)
}

// AwaitOperations waits until all the operations have ended, and returns the error of the first that failed.
func (w *Work) AwaitOperations(ctx context.Context, ids []string) error {
	var failure error
	for _, id := range ids {
		view, err := w.Repository.Await(ctx, func(v *View) bool {
			operation := v.Operation(id)
			return operation == nil || operation.Status != InProgress
		})
		if err != nil {
			return err
		}
		if operation := view.Operation(id); failure == nil && operation != nil && operation.Error != nil {
			failure = operation.Error
		}
	}
	return failure
}
