package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// With the queue's backoff, an operation fails after about 25 s of unexpected errors.
const maxAttempts = 8

// run does a record's work and settles its operation. An error means that it must run again.
func (e *engine) run(ctx context.Context, work *resource.Work) error {
	record := work.Record
	operation := e.repository.Current().Operation(record.Operation)
	err := resource.Contain(record.ID, func() error { return e.work(ctx, work, operation) })
	if ctx.Err() != nil || errors.Is(err, resource.ErrSuperseded) {
		return err
	}
	if operation == nil {
		if err != nil || work.OnSuccess == nil && !record.Deleting {
			return err
		}
		return e.settle(ctx, work, nil)
	}
	failure := e.verdict(record, err)
	if err != nil && failure == nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(operation.NotBefore)):
	}
	err = e.settle(ctx, work, failure)
	if failure := e.verdict(record, err); failure != nil && ctx.Err() == nil && !errors.Is(err, resource.ErrSuperseded) {
		// What the hooks write cannot be stored, or they panic. The operation must end all the same.
		return work.Update(ctx, func(tx *resource.Tx, record *resource.Record) error {
			record.Deleting = false
			tx.Settle(record, resource.Failed, failure)
			return nil
		})
	}
	return err
}

func (e *engine) work(ctx context.Context, work *resource.Work, operation *resource.Operation) error {
	switch t := e.catalog.Lookup(work.Record.Type); {
	case operation != nil && operation.Injected != nil:
		return operation.Injected
	case work.Record.Deleting:
		return e.dismantle(ctx, t, work)
	case t != nil && t.Reconcile != nil:
		return t.Reconcile(ctx, work)
	}
	return nil
}

// verdict returns the failure with which an error ends an operation, or nil if it is worth another attempt.
func (e *engine) verdict(record *resource.Record, err error) *arm.Error {
	if failure := arm.AsError(err); failure != nil || err == nil || e.queue.NumRequeues(record.ID.Key()) < maxAttempts {
		return failure
	}
	return arm.Errorf(http.StatusInternalServerError, "InternalOperationError", "The operation failed repeatedly: %v.", err)
}

func (e *engine) settle(ctx context.Context, work *resource.Work, failure *arm.Error) error {
	record := work.Record
	var outcome *arm.Error
	err := resource.Contain(record.ID, func() error {
		return work.Update(ctx, func(tx *resource.Tx, record *resource.Record) error {
			if outcome = failure; outcome == nil && record.Deleting {
				outcome = arm.AsError(e.catalog.CheckUnused(tx.View, record.ID))
			}
			if outcome != nil {
				e.fail(tx, record, work, outcome)
			} else {
				e.succeed(tx, record, work)
			}
			return nil
		})
	})
	if err == nil && outcome != nil {
		slog.Warn(record.State+" failed", "id", record.ID, "cause", outcome)
	} else if err == nil && record.Operation != "" {
		slog.Info(record.State+" succeeded", "id", record.ID)
	}
	return err
}

func (e *engine) fail(tx *resource.Tx, record *resource.Record, work *resource.Work, cause *arm.Error) {
	record.Deleting = false
	if t := e.catalog.Declared(record.Type); t != nil && t.Abandon != nil {
		t.Abandon(tx, record, cause)
	}
	if work.OnFailure != nil {
		work.OnFailure(tx, record)
	}
	if record.Operation != "" {
		tx.Settle(record, resource.Failed, cause)
	}
}

func (e *engine) succeed(tx *resource.Tx, record *resource.Record, work *resource.Work) {
	if work.OnSuccess != nil {
		work.OnSuccess(tx, record)
	}
	if running := tx.Operation(record.Operation); running != nil && work.Result != nil {
		operation := *running
		operation.Result = work.Result
		tx.PutOperation(&operation)
	}
	if record.Operation != "" {
		tx.Settle(record, resource.Succeeded, nil)
	}
	if record.Deleting {
		e.catalog.Remove(tx, record.ID)
	}
}
