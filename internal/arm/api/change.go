package api

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var (
	busy         = arm.NewRule("busy", 409, "OperationNotAllowed", arm.Reported, "Another operation is running on the resource.")
	beingDeleted = arm.NewRule("being-deleted", 409, "OperationNotAllowed", arm.Reported, "The resource, or its parent, is being deleted.")
	etagMismatch = arm.NewRule("etag", 412, "PreconditionFailed", arm.Inferred, "`If-Match` or `If-None-Match` does not hold.")
)

// change is an accepted write, as of its commit.
type change struct {
	view      *resource.View
	record    *resource.Record
	operation *resource.Operation
}

// digest is the same for a request and its retry.
func (x *exchange) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s %s %s",
		x.Caller.ObjectID, x.r.Method, strings.ToLower(x.r.URL.Path), x.APIVersion, x.raw)))
}

func (x *exchange) repeats(view *resource.View, old *resource.Record) bool {
	if old == nil {
		return false
	}
	running := view.Operation(old.Operation)
	return running != nil && running.Request == x.digest()
}

// checkIdle refuses a write while an operation runs, unless it repeats the request that began it, which it returns.
func (x *exchange) checkIdle(tx *resource.Tx, old *resource.Record) (change, error) {
	switch {
	case old == nil:
	case x.repeats(tx.View, old):
		return change{tx.View, old, tx.Operation(old.Operation)}, nil
	case old.Deleting:
		return change{}, beingDeleted.Refuse("", "%q is being deleted.", old.ID.Name())
	case old.Operation != "":
		return change{}, busy.Refuse("", "%q is %s in operation %s. Wait for that to end, or abort it.", old.ID.Name(), old.State, old.Operation)
	}
	return change{}, nil
}

func (x *exchange) checkConditions(old *resource.Record) error {
	matches := func(condition string) bool {
		return old != nil && slices.ContainsFunc(strings.Split(condition, ","), func(etag string) bool {
			etag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(etag), "W/"), `"`)
			return etag == "*" || etag == old.ETag
		})
	}
	if condition := x.r.Header.Get("If-Match"); condition != "" && !matches(condition) {
		return etagMismatch.Refuse("If-Match", "If-Match is %s, but %q has changed since, or does not exist.", condition, x.ID.Name())
	}
	if condition := x.r.Header.Get("If-None-Match"); condition != "" && matches(condition) {
		return etagMismatch.Refuse("If-None-Match", "If-None-Match is %s, but %q exists.", condition, x.ID.Name())
	}
	return nil
}

func (x *exchange) newOperation() *resource.Operation {
	operation := resource.NewOperation(x.ID, x.permission(x.r.Method))
	operation.Caller, operation.Name = x.Caller.ObjectID, x.Caller.Name
	return operation
}

// begin records the operation of an admitted write, and leaves it running or ends it.
func (x *exchange) begin(tx *resource.Tx, record *resource.Record, created, background bool) change {
	operation := x.newOperation()
	operation.Created, operation.Request = created, x.digest()
	operation.NotBefore = operation.Start.Add(x.MinOperationTime)
	if background && x.Tamper != nil {
		x.Tamper(tx, operation)
	}
	record.Generation++
	record.Operation = operation.ID
	tx.PutOperation(operation)
	if !background {
		tx.Settle(record, resource.Succeeded, nil)
	}
	return change{tx.View, record, operation}
}

// done records a write that needs no operation on its record.
func (x *exchange) done(tx *resource.Tx, record *resource.Record) change {
	operation := x.newOperation()
	operation.Finish(resource.Succeeded, nil)
	tx.PutOperation(operation)
	return change{tx.View, record, operation}
}

// logRefusal puts a known caller's refused change in the activity log.
func (x *exchange) logRefusal(failure *arm.Error) {
	changes := x.t != nil && x.r.Method != http.MethodGet && x.r.Method != http.MethodHead
	if !changes || x.Full != nil && x.Full() != nil || failure.Status >= http.StatusInternalServerError || failure.Status == http.StatusTooManyRequests {
		return
	}
	slog.Info("refused", "method", x.r.Method, "id", x.ID, "code", failure.Code, "clientRequestId", x.r.Header.Get("X-Ms-Client-Request-Id"))
	operation := x.newOperation()
	operation.Finish(resource.Refused, failure)
	if err := x.Repository.Update(x.ctx, func(tx *resource.Tx) error { tx.PutOperation(operation); return nil }); err != nil {
		slog.Warn("could not record a refusal", "cause", err)
	}
}
