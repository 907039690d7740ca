package resource

import (
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
)

// OperationType is the type of the records of operations.
const OperationType = "operation"

// The statuses of an operation, besides Succeeded, Failed and Canceled.
const (
	InProgress = "InProgress"
	Refused    = "Refused"
)

var preempted = arm.NewRule("preempted-by-delete", 200, "AKSOperationPreemptedByDelete", arm.Reported,
	"A delete overtakes a running operation, which fails.")

// Operation is the receipt of one request to change something. The work itself is in the target's record.
type Operation struct {
	ID     string    `json:"id"` // sorts by time
	Target arm.ID    `json:"target"`
	Action string    `json:"action"` // the permission's name
	Caller string    `json:"caller"` // an object id
	Name   string    `json:"name"`   // the caller's
	Status string    `json:"status"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end,omitzero"`
	// NotBefore is the earliest time at which it may end.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Parent is the operation that this one is a part of, if any.
	Parent string `json:"parent,omitempty"`
	// Result is what it has produced, for operations that produce more than their resource.
	Result arm.Doc `json:"result,omitempty"`
	// Injected is a failure on demand, with which it ends instead of doing its work.
	Injected *arm.Error `json:"doom,omitempty"`
	// Request is a digest by which a repeated request is recognised.
	Request string     `json:"request,omitempty"`
	Created bool       `json:"created,omitempty"`
	Error   *arm.Error `json:"error,omitempty"`
	Rule    string     `json:"rule,omitempty"`
}

// NewOperation begins an operation.
func NewOperation(target arm.ID, action string) *Operation {
	return &Operation{ID: uuid.Must(uuid.NewV7()).String(), Target: target, Action: action, Status: InProgress, Start: time.Now().UTC()}
}

// OperationID returns the id of an operation's record.
func OperationID(id string) arm.ID { return arm.ID("/operations/" + id) }

// Operation returns an operation, or nil. It is shared and must not be changed.
func (v *View) Operation(id string) *Operation {
	if record := v.Get(OperationID(id)); record != nil {
		return Peek[Operation](record)
	}
	return nil
}

// Finish sets how the operation ended. Failure may be nil.
func (o *Operation) Finish(status string, failure *arm.Error) {
	o.Status, o.End, o.Error = status, time.Now().UTC(), failure
	if failure != nil {
		o.Rule = failure.Rule
	}
}

// PutOperation stores an operation.
func (tx *Tx) PutOperation(operation *Operation) {
	record := &Record{ID: OperationID(operation.ID), Type: OperationType}
	record.SetPrivate(operation)
	record.decoded = &sync.Map{} // a transaction reads it back several times
	record.decoded.Store((*Operation)(nil), new(*operation))
	tx.Put(record)
}

// Settle puts an edited record in a final state, and ends its operation, if it has one, likewise.
func (tx *Tx) Settle(record *Record, state string, failure *arm.Error) {
	if running := tx.Operation(record.Operation); running != nil {
		operation := *running
		operation.Finish(state, failure)
		tx.PutOperation(&operation)
	}
	record.State, record.Operation = state, ""
}

// MarkDeleting begins the deletion of an edited record, and fails the operation that it overtakes.
func (tx *Tx) MarkDeleting(record *Record) {
	tx.Settle(record, Failed, preempted.Refuse("", "The operation on %s was overtaken by its deletion.", record.ID.Name()))
	record.Deleting, record.State = true, Deleting
	record.Generation++
}

// Delegate begins an operation on an edited record, as a part of another, which may be nil.
func (tx *Tx) Delegate(record *Record, verb string, parent *Operation) {
	operation := NewOperation(record.ID, record.Type+"/"+verb)
	operation.Name = "Aksle"
	if parent != nil {
		operation.Parent, operation.Name = parent.ID, "Aksle, for "+parent.Target.Name()
	}
	tx.PutOperation(operation)
	record.Operation = operation.ID
	record.Generation++
}
