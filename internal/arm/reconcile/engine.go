package reconcile

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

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
	e := &engine{
		repository: repository, catalog: catalog, queue: workqueue.NewTypedRateLimitingQueue(backoff),
		running: map[string]context.CancelFunc{},
	}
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
	if t := e.catalog.Declared(record.Type); record.Deleting || t != nil && t.Reconcile != nil {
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
