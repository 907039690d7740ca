package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aksle-dev/aksle/internal/flux/expr"
)

// dependency has the fields of a Kustomization's dependsOn, and of a HelmRelease's.
type dependency struct{ Name, Namespace, ReadyExpr string }

// checkDependency wants a dependency ready, and caught up. Its readyExpr, if it has one, takes the place of both.
func (p *pass) checkDependency(ctx context.Context, d dependency, caughtUp func(object) bool) error {
	// As in Flux, a tenant may wait for any namespace's object. But an expression could tell it what is in one.
	id := key{p.key.kind, cmp.Or(d.Namespace, p.key.namespace), d.Name}
	if err := p.checkAccess(id); err != nil && d.ReadyExpr != "" {
		return err
	}
	p.watch(id)
	found, err := p.lookUp(ctx, id)
	if err != nil {
		return because(meta.DependencyNotReadyReason, err)
	}
	ready := isReady(found) && caughtUp(found)
	if d.ReadyExpr != "" {
		if ready, err = p.evaluate(ctx, d.ReadyExpr, found); err != nil {
			return fmt.Errorf("the readyExpr of dependency %s: %w", id, err)
		}
	}
	if !ready {
		return because(meta.DependencyNotReadyReason, fmt.Errorf("dependency %s is not ready", id))
	}
	return nil
}

func (p *pass) evaluate(ctx context.Context, text string, dependency object) (bool, error) {
	expression, err := expr.Parse(text)
	if err != nil {
		return false, because(meta.InvalidCELExpressionReason, err)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(dependency)
	if err != nil {
		return false, err
	}
	holds, err := expression.Holds(ctx, map[string]any{"self": p.live.Object, "dep": fields})
	// A field that it reads may be yet to come.
	return holds, because(meta.DependencyNotReadyReason, err)
}

// retryAfter looks at a dependency again after Flux's 30 seconds: a readyExpr may turn on a change that wakes no worker.
func retryAfter(err error, usual time.Duration) time.Duration {
	if explained, _ := errors.AsType[failure](err); explained.reason == meta.DependencyNotReadyReason {
		return min(usual, 30*time.Second)
	}
	return usual
}
