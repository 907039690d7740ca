// Package faults injects failures on demand. A fault is a resource of the subscription, which only Owners manage.
package faults

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Type is the faults' resource type.
const Type = "Aksle.Testing/faults"

// The kinds of fault.
const (
	Throttle  = "throttle"
	Fail      = "fail"
	Slow      = "slow"
	EvictSpot = "evict-spot"
	ZoneDown  = "zone-down"
)

var (
	faultFixed   = arm.NewRule("fault-change", 409, "OperationNotAllowed", arm.Own, "An existing fault is put again.")
	faultInvalid = arm.NewRule("fault-invalid", 400, "InvalidParameter", arm.Own,
		"A fault's kind, scope, count, code or duration is not valid.")
)

// Nodes is what faults can do to a cluster's nodes. Each function returns the operations that carry it out.
type Nodes interface {
	// EvictSpot evicts a node, or any Spot node for "", and returns its name.
	EvictSpot(w *resource.Write, cluster arm.ID, node string) (evicted string, operations []string, err error)
	RestoreSpot(w *resource.Write, cluster arm.ID, node string) ([]string, error)
	SetZone(w *resource.Write, cluster arm.ID, zone string, down bool) ([]string, error)
}

// Injector declares the type, and applies the faults to requests.
type Injector struct {
	Repository *resource.Repository
	Nodes      Nodes
}

// Provider declares the type.
func (i *Injector) Provider() resource.Provider {
	await := func(ctx context.Context, w *resource.Work) error {
		return w.AwaitOperations(ctx, *resource.Peek[[]string](w.Record))
	}
	return resource.Provider{Namespace: arm.Namespace(Type), Types: []*resource.Type{{
		Name: Type, Scope: resource.InSubscription, OwnersOnly: true, Pace: resource.Background,
		Admit: i.admit, AdmitDelete: i.admitDelete, Reconcile: await, Finalize: await,
	}}}
}

var errorCode = regexp.MustCompile(`^[A-Za-z0-9]{1,100}$`)

func (i *Injector) admit(w *resource.Write) (err error) {
	if w.Old != nil {
		return faultFixed.Refuse("", "A fault cannot change. Clear it, and add another.")
	}
	p := w.New.Body.Ensure("properties")
	p.Default("scope", w.ID.Parent())
	scope := arm.CleanID(p.Text("scope"))
	if !scope.Within(w.ID.Parent()) {
		return faultInvalid.Refuse("properties.scope", "The scope %q must be an id in the subscription.", p.Text("scope"))
	}
	if p.Has("count") && p.Int("count") < 1 {
		return faultInvalid.Refuse("properties.count", "The count must be a positive whole number, or left out.")
	}
	var operations []string
	switch kind := p.Text("kind"); kind {
	case Throttle:
		p.Default("duration", "1s")
		err = checkDuration(p)
	case Slow:
		err = checkDuration(p)
	case Fail:
		if p.Default("count", 1); !errorCode.MatchString(p.Text("code")) {
			err = faultInvalid.Refuse("properties.code", "The code is %q; it must be a word such as QuotaExceeded.", p.Text("code"))
		}
	case EvictSpot:
		var node string
		node, operations, err = i.Nodes.EvictSpot(w, scope, p.Text("node"))
		p.Set("node", node)
	case ZoneDown:
		operations, err = i.Nodes.SetZone(w, scope, p.Text("zone"), true)
	default:
		err = faultInvalid.Refuse("properties.kind",
			"The kind is %q; it must be %s, %s, %s, %s or %s.", kind, Throttle, Fail, Slow, EvictSpot, ZoneDown)
	}
	w.New.SetPrivate(operations)
	return err
}

func checkDuration(p arm.Doc) error {
	if duration(p) <= 0 {
		return faultInvalid.Refuse("properties.duration", "The duration is %q; it must be positive, such as 30s.", p.Text("duration"))
	}
	return nil
}

func duration(p arm.Doc) time.Duration {
	d, _ := time.ParseDuration(p.Text("duration")) // 0 if malformed
	return d
}

func (i *Injector) admitDelete(w *resource.Write) (err error) {
	var operations []string
	p := w.Old.Body.Object("properties")
	switch scope := arm.CleanID(p.Text("scope")); {
	case w.Tx.Get(scope) == nil:
	case p.Text("kind") == EvictSpot:
		operations, err = i.Nodes.RestoreSpot(w, scope, p.Text("node"))
	case p.Text("kind") == ZoneDown:
		operations, err = i.Nodes.SetZone(w, scope, p.Text("zone"), false)
	}
	w.New.SetPrivate(operations)
	return err
}

// matching returns the first fault of a kind that applies to a request. Faults never meet Aksle's own types, so they
// can always be cleared.
func matching(view *resource.View, kind string, id arm.ID, action string) *resource.Record {
	if strings.HasPrefix(action, "Aksle.") {
		return nil
	}
	for fault := range view.ListAfter(Type, "", "") {
		p := fault.Body.Object("properties")
		if p.Text("kind") == kind && !fault.Deleting && id.Within(arm.CleanID(p.Text("scope"))) &&
			strings.Contains(strings.ToLower(action), strings.ToLower(p.Text("action"))) && (!p.Has("count") || p.Int("count") > 0) {
			return fault
		}
	}
	return nil
}

// strike uses up one of a matching fault's times, and returns its properties, or nil.
func strike(tx *resource.Tx, kind string, id arm.ID, action string) arm.Doc {
	fault := matching(tx.View, kind, id, action)
	if fault == nil {
		return nil
	}
	p := fault.Body.Object("properties")
	if p.Has("count") {
		tx.Edit(fault.ID).Body.Set("properties.count", p.Int("count")-1)
	}
	return p
}

func injected(status int, p arm.Doc) *arm.Error {
	failure := arm.Errorf(status, cmp.Or(p.Text("code"), "TooManyRequests"),
		"%s", cmp.Or(p.Text("message"), "This failure was injected with `aksle fault add`."))
	failure.RetryAfter = duration(p)
	return failure
}

// Intercept refuses a request that is throttled, or that should fail and would have no operation to fail in.
func (i *Injector) Intercept(ctx context.Context, view *resource.View, id arm.ID, action string, failsAtOnce bool) error {
	kind, status := Throttle, http.StatusTooManyRequests
	if matching(view, kind, id, action) == nil {
		if kind, status = Fail, http.StatusBadRequest; !failsAtOnce || matching(view, kind, id, action) == nil {
			return nil
		}
	}
	var p arm.Doc
	if err := i.Repository.Update(ctx,
		func(tx *resource.Tx) error { p = strike(tx, kind, id, action); return nil }); err != nil || p == nil {
		return err
	}
	return injected(status, p)
}

// Inject slows down a background operation that is about to begin, or gives it a failure.
func (i *Injector) Inject(tx *resource.Tx, operation *resource.Operation) {
	if p := strike(tx, Slow, operation.Target, operation.Action); p != nil {
		operation.NotBefore = operation.NotBefore.Add(duration(p))
	}
	if p := strike(tx, Fail, operation.Target, operation.Action); p != nil {
		operation.Injected = injected(http.StatusOK, p)
	}
}
