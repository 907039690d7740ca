package manager

import (
	"cmp"
	"context"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var operationMissing = arm.NewRule("operation-missing", 404, "NotFound", arm.Inferred,
	"The operation does not exist, or has been forgotten.")

// Await returns the operation that a request's path ends in, once that has ended, or as it is after a limit.
func (m *Manager) Await(ctx context.Context, request Request, limit time.Duration) (*resource.Operation, error) {
	x, id := m.newCall(ctx, request), request.Path.Name()
	if err := x.enter(); err != nil {
		return nil, err
	}
	operation := x.view.Operation(id)
	if operation == nil {
		return nil, operationMissing.Refuse("", "There is no operation %q.", id)
	}
	if operation.Caller != x.Caller.ObjectID {
		if err := x.require(operation.Target.Type()+"/read", operation.Target); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, _ = m.Repository.Await(ctx, func(v *resource.View) bool { // it fails only at the limit
		operation = cmp.Or(v.Operation(id), operation)
		return operation.Status != resource.InProgress
	})
	// A result may hold what only the right to take the action shows.
	if operation.Caller != x.Caller.ObjectID && x.require(operation.Action, operation.Target) != nil {
		shown := *operation
		shown.Result, operation = nil, &shown
	}
	return operation, nil
}
