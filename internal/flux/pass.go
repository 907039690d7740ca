package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/equality"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

// errNotYet ends a pass with no verdict, because the worker is about to be woken.
var errNotYet = errors.New("superseded")

// failure is an error with the reason that a condition gives for it.
type failure struct {
	reason string
	error
}

func (f failure) Unwrap() error { return f.error }

// because gives an error a reason, unless it has one.
func because(reason string, err error) error {
	if _, explained := errors.AsType[failure](err); err == nil || explained {
		return err
	}
	return failure{reason, err}
}

// unsupported refuses the first field in use, so that none is skipped silently.
func unsupported(inUse map[string]bool) error {
	for _, field := range slices.Sorted(maps.Keys(inUse)) {
		if inUse[field] {
			return because("Unsupported", fmt.Errorf("%s is not supported by Aksle's built-in Flux", field))
		}
	}
	return nil
}

// pass is one reconciliation of one object.
type pass struct {
	*worker
	// live is the object as read, with the status last saved.
	live   *unstructured.Unstructured
	object object
	// current ends when the spec or the source changes. Long waits run under it.
	current  context.Context // It is a second lifetime, beside the one that is passed.
	end      context.CancelFunc
	secrets  plaintext.Redactor
	settings setup.Settings
	fetcher  source.Fetcher
	// lacksIdentity is set once the pass has met a source that would sign in as the cluster.
	lacksIdentity bool
	// notes holds the types of the conditions with this pass's notices.
	notes map[string]bool
}

func (w *worker) begin(ctx context.Context, live *unstructured.Unstructured, settings setup.Settings) *pass {
	p := &pass{
		worker: w, live: live, object: w.kind.new(), settings: settings, fetcher: w.engine.fetcher(settings), notes: map[string]bool{},
	}
	p.current, p.end = context.WithCancel(ctx)
	w.engine.mu.Lock()
	defer w.engine.mu.Unlock()
	w.reads, w.supersede, w.passGeneration = map[key]bool{}, p.end, live.GetGeneration()
	if w.generation > w.passGeneration {
		p.end()
	}
	return p
}

func (p *pass) setCondition(conditionType string, status metav1.ConditionStatus, reason, message string) {
	const maxMessage = 8000
	if message = p.secrets.Redact(message); len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	conditions := p.object.GetConditions()
	apimeta.SetStatusCondition(&conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: message, ObservedGeneration: p.live.GetGeneration(),
	})
	// Flux's order, in which Azure shows them.
	rank := func(c metav1.Condition) int {
		return slices.Index([]string{meta.ReadyCondition, meta.ReconcilingCondition}, c.Type)
	}
	slices.SortStableFunc(conditions, func(a, b metav1.Condition) int { return rank(b) - rank(a) })
	p.object.SetConditions(conditions)
}

func (p *pass) clearCondition(conditionTypes ...string) {
	p.object.SetConditions(slices.DeleteFunc(p.object.GetConditions(), func(c metav1.Condition) bool {
		return slices.Contains(conditionTypes, c.Type)
	}))
}

// progress tells the cluster that slow work is under way.
func (p *pass) progress(ctx context.Context, message string) error {
	p.setCondition(meta.ReadyCondition, metav1.ConditionUnknown, meta.ProgressingReason, message)
	p.setCondition(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingReason, message)
	return p.save(ctx, false)
}

func (p *pass) succeed(reason, message string) {
	p.setCondition(meta.ReadyCondition, metav1.ConditionTrue, reason, message)
	p.clearCondition(meta.ReconcilingCondition)
}

func (p *pass) fail(err error) {
	explained, _ := errors.AsType[failure](err)
	p.setCondition(meta.ReadyCondition, metav1.ConditionFalse, cmp.Or(explained.reason, meta.ReconciliationFailedReason), err.Error())
	p.setCondition(meta.ReconcilingCondition, metav1.ConditionTrue, meta.ProgressingWithRetryReason, "It will be tried again")
}

// save writes the status, if it has changed. A final one acknowledges the spec
// and any request to reconcile.
func (p *pass) save(ctx context.Context, final bool) error {
	if final {
		p.dropOldNotes()
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(p.object)
	if err != nil {
		return err
	}
	status, _ := fields["status"].(map[string]any)
	if final {
		status["observedGeneration"] = p.live.GetGeneration()
		if requestedAt := p.live.GetAnnotations()[meta.ReconcileRequestAnnotation]; requestedAt != "" {
			status["lastHandledReconcileAt"] = requestedAt
		}
	}
	if equality.Semantic.DeepEqual(status, p.live.Object["status"]) {
		return nil
	}
	p.hold()
	p.followed = true
	err = p.engine.cluster.Status().Patch(ctx, p.live.DeepCopy(), kube.JSONPatch{
		{"op": "test", "path": "/metadata/uid", "value": p.uid},
		{"op": "add", "path": "/status", "value": status},
	})
	if err != nil {
		return fmt.Errorf("save the status: %w", err)
	}
	p.live.Object["status"] = status
	if final {
		p.engine.mu.Lock()
		p.engine.notify(p.key, false)
		p.engine.mu.Unlock()
		p.announce(ctx)
	}
	return nil
}
