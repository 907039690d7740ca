// Package expr evaluates the CEL in Flux's healthCheckExprs and readyExpr.
package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aksle-dev/aksle/internal/kube"
)

// maxCost is what Kubernetes allows one validation rule. An expression is a repository's, and runs in the server.
const maxCost = 1_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.HomogeneousAggregateLiterals(), cel.EagerlyValidateDeclarations(true), cel.DefaultUTCTimeZone(true),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Sets(), ext.Encoders(),
	)
})

// Expression is a condition on some variables.
type Expression struct{ program cel.Program }

// Parse reads an expression. Its variables are known only when it is evaluated.
func Parse(text string) (Expression, error) {
	env, err := environment()
	if err != nil {
		return Expression{}, err
	}
	tree, issues := env.Parse(text)
	if issues.Err() != nil {
		return Expression{}, fmt.Errorf("%q is not CEL: %w", text, issues.Err())
	}
	program, err := env.Program(tree, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(100))
	return Expression{program}, err
}

// Holds evaluates the expression.
func (e Expression) Holds(ctx context.Context, variables map[string]any) (bool, error) {
	value, _, err := e.program.ContextEval(ctx, variables)
	if err != nil {
		return false, err
	}
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("it gives a value of type %s, and not true or false", value.Type().TypeName())
	}
	return holds, nil
}

// Judge says whether an object is healthy, as a kube.Watch wants to know.
type Judge = func(context.Context, *unstructured.Unstructured) error

// Judges reads a Kustomization's healthCheckExprs.
func Judges(checks []fluxkustomize.CustomHealthCheck) (map[schema.GroupKind]Judge, error) {
	judges := map[schema.GroupKind]Judge{}
	for i, check := range checks {
		kind := schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind()
		if judges[kind] != nil {
			return nil, fmt.Errorf("healthCheckExprs[%d]: %s is there twice", i, kind)
		}
		var err error
		if judges[kind], err = newJudge(check.HealthCheckExpressions); err != nil {
			return nil, fmt.Errorf("healthCheckExprs[%d]: %w", i, err)
		}
	}
	return judges, nil
}

// outcome is what becomes of an object for which an expression holds.
type outcome struct {
	field, text string
	verdict     error
	Expression
}

func newJudge(e fluxkustomize.HealthCheckExpressions) (_ Judge, err error) {
	outcomes := slices.DeleteFunc([]outcome{
		{field: "inProgress", text: e.InProgress, verdict: kube.NotYet(errors.New("is not ready: its expression inProgress holds"))},
		{field: "failed", text: e.Failed, verdict: errors.New("has failed: its expression failed holds")},
		{field: "current", text: e.Current},
	}, func(o outcome) bool { return o.text == "" && o.verdict != nil })
	for i := range outcomes {
		if outcomes[i].Expression, err = Parse(outcomes[i].text); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, object *unstructured.Unstructured) error {
		observed, found, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
		if found && observed != object.GetGeneration() {
			return kube.NotYet(errors.New("is not ready: its status is of an earlier spec"))
		}
		for _, o := range outcomes {
			// A field that an expression reads may be yet to come.
			if holds, err := o.Holds(ctx, object.Object); err != nil {
				return kube.NotYet(fmt.Errorf("is not ready: its expression %s cannot be evaluated: %w", o.field, err))
			} else if holds {
				return o.verdict
			}
		}
		return kube.NotYet(errors.New("is not ready: its expression current does not hold"))
	}, nil
}
