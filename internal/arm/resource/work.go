package resource

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/store"
)

// ErrSuperseded ends work on a record that has newer work, another holder, or no longer exists.
var ErrSuperseded = errors.New("the record has changed")

// Work is one run of a reconciler.
type Work struct {
	Repository *Repository
	// Record is as the run found it, or as its latest Update left it. It must not be changed.
	Record *Record
	// OnSuccess and OnFailure, if set, run in the transaction that settles the record.
	OnSuccess, OnFailure func(tx *Tx, record *Record)
	// Result, if set, becomes that of the operation when it succeeds.
	Result arm.Doc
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
		stored := *updated
		stored.decoded, w.Record = &sync.Map{}, &stored
	}
	return err
}

// DeleteOthers deletes other resources in the background, and waits for them.
func (w *Work) DeleteOthers(ctx context.Context, ids ...arm.ID) error {
	const perTransaction = 20 // each is written again, whole
	var operations []string
	for batch := range slices.Chunk(ids, perTransaction) {
		var begun []string
		err := w.Update(ctx, func(tx *Tx, record *Record) error {
			begun = beginDeletions(tx, batch, tx.Operation(record.Operation))
			return nil
		})
		if errors.Is(err, store.ErrTooLarge) && len(batch) > 1 {
			err = errors.Join(w.DeleteOthers(ctx, batch[:len(batch)/2]...), w.DeleteOthers(ctx, batch[len(batch)/2:]...))
			begun = nil
		}
		if err != nil {
			return err
		}
		operations = append(operations, begun...)
	}
	return w.AwaitOperations(ctx, operations)
}

func beginDeletions(tx *Tx, ids []arm.ID, parent *Operation) (operations []string) {
	for _, id := range ids {
		other := tx.Edit(id)
		if other == nil {
			continue
		}
		if !other.Deleting || other.Operation == "" {
			tx.MarkDeleting(other)
			tx.Delegate(other, "delete", parent)
		}
		operations = append(operations, other.Operation)
	}
	return operations
}

// AwaitOperations waits until all the operations have ended, and returns the error of the first that failed.
func (w *Work) AwaitOperations(ctx context.Context, ids []string) error {
	var failure error
	for _, id := range ids {
		operation, err := w.Repository.AwaitOperation(ctx, id)
		if err != nil {
			return err
		}
		if failure == nil && operation != nil && operation.Error != nil {
			cause := *operation.Error
			cause.Rule = operation.Rule
			failure = &cause
		}
	}
	return failure
}

// AwaitOperation returns an operation once it has ended, or nil if it has been forgotten.
func (r *Repository) AwaitOperation(ctx context.Context, id string) (*Operation, error) {
	view, err := r.Await(ctx, func(v *View) bool { return v.Operation(id) == nil || v.Operation(id).Status != InProgress })
	return view.Operation(id), err
}
