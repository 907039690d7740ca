package flux

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/kustomize"
	"github.com/aksle-dev/aksle/internal/process"
	"github.com/aksle-dev/aksle/internal/source"
)

const (
	// Finalizer holds an object until what it applied has been dealt with.
	Finalizer = "finalizers.fluxcd.io"
	// idle is the pause of an object that has nothing to do until it is woken.
	idle = 24 * time.Hour
	// retrySoon follows a failure to talk to the cluster.
	retrySoon = 2 * time.Second
	// handover is how long the cluster stays held for the workers that a pass has woken.
	handover = time.Second
)

// worker reconciles one object for as long as it exists.
type worker struct {
	engine *Engine
	kind   *kind
	key    key
	uid    types.UID
	stop   context.CancelFunc
	woken  chan struct{}

	// The engine's lock guards these.
	generation, passGeneration int64
	requestedAt                string
	reads                      map[key]bool
	supersede                  context.CancelFunc

	// What one pass leaves for the next.
	fetched     *source.Artifact
	fetchedWith string
	checkout    checkout
	built       *kustomize.Build
	failures    int
	// awaited is the spec and revision that have been awaited since awaitedSince.
	awaited      string
	awaitedSince time.Time
	// announced is the verdict of the last event.
	announced string
	// release is set while the worker holds the cluster awake, and followed if another's work is likely to follow this pass.
	release  func()
	followed bool
}

func newWorker(e *Engine, k *kind, id key, uid types.UID, stop context.CancelFunc) *worker {
	return &worker{
		engine: e, kind: k, key: id, uid: uid, stop: stop,
		woken: make(chan struct{}, 1), supersede: func() {},
	}
}

func (w *worker) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// observe wakes the worker for a new spec or request, but not for its own
// writes of status. It needs the engine's lock.
func (w *worker) observe(generation int64, requestedAt string) {
	if generation != w.generation || requestedAt != w.requestedAt {
		w.wake()
	}
	w.generation, w.requestedAt = generation, requestedAt
	if generation > w.passGeneration {
		w.supersede()
	}
}

func (w *worker) run(ctx context.Context) {
	timer := time.NewTimer(idle)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.woken:
			w.hold()
		case <-timer.C:
		}
		var pause time.Duration
		err := process.Guarded(func() (err error) {
			pause, err = w.once(ctx)
			return err
		})
		w.letGo()
		if err != nil {
			w.engine.options.Log.Debug("reconcile a Flux object", "object", w.key.String(), "error", err)
			pause = retrySoon
		}
		timer.Reset(max(pause, time.Second))
	}
}

// hold keeps the cluster awake until the pass has ended.
func (w *worker) hold() {
	if w.release == nil {
		w.release = w.engine.options.Hold()
	}
}

func (w *worker) letGo() {
	if w.release != nil && w.followed {
		time.AfterFunc(handover, w.release)
	} else if w.release != nil {
		w.release()
	}
	w.release, w.followed = nil, false
}

// once makes one pass. What is wrong with the object goes into its status; an
// error means that the cluster could not be told.
func (w *worker) once(ctx context.Context) (time.Duration, error) {
	if w.engine.passive.Load() {
		return idle, nil
	}
	// The informer's copy may lack the inventory that the last pass wrote.
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(w.kind.version.WithKind(w.kind.name))
	err := w.engine.cluster.Get(ctx, client.ObjectKey{Namespace: w.key.namespace, Name: w.key.name}, live)
	if err != nil || live.GetUID() != w.uid {
		return idle, client.IgnoreNotFound(err)
	}
	settings, err := w.engine.options.Settings(ctx)
	if err != nil {
		return 0, err
	}
	p := w.begin(ctx, live, settings)
	defer p.end()
	suspended, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend")
	deleted := live.GetDeletionTimestamp() != nil
	if deleted && (suspended || w.kind.finalize == nil || !slices.Contains(live.GetFinalizers(), Finalizer)) {
		return idle, w.engine.cluster.SetFinalizer(ctx, live, Finalizer, false)
	}
	if suspended || !deleted && !settings.Runs(w.kind.controller) {
		w.engine.publish(w, nil)
		return idle, nil
	}
	if !deleted && w.kind.finalize != nil {
		if err := w.engine.cluster.SetFinalizer(ctx, live, Finalizer, true); err != nil {
			return 0, err
		}
	}

	pause := time.Minute
	err = process.Guarded(func() (err error) {
		pause, err = p.act(ctx, deleted)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case errors.Is(err, errNotYet):
		w.followed = true
		return pause, nil
	case err == nil && deleted:
		return idle, w.engine.cluster.SetFinalizer(ctx, live, Finalizer, false)
	case err != nil:
		w.failures++
		p.fail(err)
	default:
		w.failures = 0
	}
	return pause, p.save(ctx, true)
}

func (p *pass) act(ctx context.Context, deleted bool) (time.Duration, error) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(p.live.Object, p.object); err != nil {
		return idle, because(meta.ReconciliationFailedReason, fmt.Errorf("read the object: %w", err))
	}
	// A restart repeats no event.
	if ready := apimeta.FindStatusCondition(p.object.GetConditions(), meta.ReadyCondition); ready != nil && p.announced == "" {
		p.announced = ready.Reason + ready.Message
	}
	if deleted {
		return p.backoff(time.Minute), p.kind.finalize(ctx, p)
	}
	return p.kind.reconcile(ctx, p)
}

// backoff doubles the pause after each failure, up to a limit.
func (w *worker) backoff(limit time.Duration) time.Duration {
	return min(time.Second<<min(w.failures, 16), limit)
}
