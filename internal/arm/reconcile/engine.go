// Package reconcile watches records, claims them for a server, runs their reconcilers, and settles their operations.
package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// With the queue's backoff, an operation fails after about 25 s of unexpected errors.
const maxAttempts = 8

type engine struct {
	repository *resource.Repository
	catalog    *resource.Catalog
	queue      workqueue.TypedRateLimitingInterface[string]

	mu      sync.Mutex
	running map[string]context.CancelFunc
}

// Run reconciles until ctx ends, and returns once all reconcilers have.
func Run(ctx context.Context, repository *resource.Repository, catalog *resource.Catalog) {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, 30*time.Second)
	e := &engine{repository: repository, catalog: catalog, queue: workqueue.NewTypedRateLimitingQueue(backoff), running: map[string]context.CancelFunc{}}
	context.AfterFunc(ctx, e.queue.ShutDown)
	repository.Subscribe(e.observe)
	e.enqueueBelow("")

	// Work such as a drain can wait for minutes, so each record gets a goroutine rather than one of a few workers.
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { prune(ctx, repository) })
	for {
		key, shutDown := e.queue.Get()
		if shutDown {
			return
		}
		workers.Go(func() {
			defer e.queue.Done(key)
			e.process(ctx, key)
		})
	}
}

func (e *engine) observe(old, updated *resource.Record) {
	switch {
	case old.Is(resource.MemberType) && updated == nil:
		e.enqueueOrphans(resource.Peek[resource.Member](old).ID)
	case updated == nil:
		e.interrupt(old)
	case old == nil:
		e.enqueue(updated)
	case old.Holder != updated.Holder:
		e.enqueue(updated)
		if !updated.Is(arm.GroupType) {
			e.enqueueBelow(updated.ID)
		}
	case old.UID != updated.UID || old.Generation != updated.Generation:
		e.interrupt(old)
		e.enqueue(updated)
	}
}

func (e *engine) enqueue(record *resource.Record) {
	if t := e.catalog.Declared(record.Type); t != nil && (t.Reconcile != nil || record.Deleting) {
		e.queue.Add(record.ID.Key())
	}
}

func (e *engine) enqueueBelow(scope arm.ID) {
	for record := range e.repository.Current().Below(scope, "") {
		e.enqueue(record)
	}
}

func (e *engine) enqueueOrphans(holder string) {
	for record := range e.repository.Current().Below("", "") {
		if record.Holder == holder {
			e.enqueue(record)
			e.enqueueBelow(record.ID)
		}
	}
}

func (e *engine) interrupt(record *resource.Record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if cancel := e.running[record.ID.Key()]; cancel != nil {
		cancel()
	}
	e.queue.Forget(record.ID.Key())
}

// track makes a run interruptible. It comes before the record is read, so that no change is missed.
func (e *engine) track(ctx context.Context, key string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running[key] = cancel
	return ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.running, key)
		cancel()
	}
}

func (e *engine) process(ctx context.Context, key string) {
	ctx, done := e.track(ctx, key)
	defer done()
	record, err := e.claim(ctx, arm.ID(key))
	if record != nil && err == nil {
		work := &resource.Work{Repository: e.repository, Record: record}
		if err = e.run(ctx, work); work.Again > 0 {
			e.queue.AddAfter(key, work.Again)
		}
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, resource.ErrSuperseded) {
		e.queue.Forget(key)
		return
	}
	slog.Warn("will retry", "id", key, "cause", err)
	e.queue.AddRateLimited(key)
}

// run does a record's work and settles its operation. An error means that it must run again.
func (e *engine) run(ctx context.Context, work *resource.Work) (err error) {
	t, record := e.catalog.Declared(work.Record.Type), work.Record
	operation := e.repository.Current().Operation(record.Operation)
	if operation != nil && operation.Doom != nil {
		err = operation.Doom
	} else if record.Deleting {
		err = e.dismantle(ctx, t, work)
	} else if t.Reconcile != nil {
		err = t.Reconcile(ctx, work)
	}
	if ctx.Err() != nil || errors.Is(err, resource.ErrSuperseded) {
		return err
	}
	failure := arm.AsError(err)
	if err != nil && failure == nil {
		if operation == nil || e.queue.NumRequeues(record.ID.Key()) < maxAttempts {
			return err
		}
		failure = arm.Errorf(http.StatusInternalServerError, "InternalOperationError", "The operation failed repeatedly: %v.", err)
	}
	if operation == nil && (err != nil || work.OnSuccess == nil && !record.Deleting) {
		return err
	}
	if operation != nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(operation.NotBefore)):
		}
	}
	return e.settle(ctx, work, failure)
}

func (e *engine) settle(ctx context.Context, work *resource.Work, failure *arm.Error) error {
	record := work.Record
	var outcome *arm.Error
	err := work.Update(ctx, func(tx *resource.Tx, record *resource.Record) error {
		if outcome = failure; outcome == nil && record.Deleting {
			outcome = e.refusalBelow(tx, record.ID)
		}
		state, hook := resource.Succeeded, work.OnSuccess
		if outcome != nil {
			state, hook, record.Deleting = resource.Failed, work.OnFailure, false
		}
		if abandon := e.catalog.Declared(record.Type).Abandon; outcome != nil && abandon != nil {
			abandon(tx, record, outcome)
		}
		if hook != nil {
			hook(tx, record)
		}
		if record.Operation != "" {
			tx.Settle(record, state, outcome)
		}
		if record.Deleting {
			tx.Delete(record.ID)
		}
		return nil
	})
	if err == nil && outcome != nil {
		slog.Warn(record.State+" failed", "id", record.ID, "cause", outcome)
	} else if err == nil && record.Operation != "" {
		slog.Info(record.State+" succeeded", "id", record.ID)
	}
	return err
}
