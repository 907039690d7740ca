package resource

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
)

// The provisioning states that end an operation, and the usual ones before.
const (
	Succeeded = "Succeeded"
	Failed    = "Failed"
	Canceled  = "Canceled"
	Creating  = "Creating"
	Updating  = "Updating"
	Deleting  = "Deleting"
)

// Record is one stored thing. A record read from a View is shared and must not be changed: Edit it first.
type Record struct {
	ID   arm.ID `json:"id"`
	Type string `json:"type"`
	// UID tells apart resources that had the same name at different times.
	UID string `json:"uid,omitempty"`
	// Body is the ARM document at all api-versions, with secrets, without id, name, type and provisioning state.
	Body arm.Doc `json:"body,omitempty"`
	// Private is the provider's own state, which no caller sees. Use PrivateOf and SetPrivate.
	Private json.RawMessage `json:"private,omitempty"`

	State     string `json:"state,omitempty"`
	Operation string `json:"operation,omitempty"` // the running one
	Deleting  bool   `json:"deleting,omitempty"`
	// Generation rises when there is new work. That interrupts the record's reconciler and runs it again.
	Generation int64 `json:"generation,omitempty"`
	// Holder is the server that reconciles this record and all below it. Pinned keeps it there.
	Holder string `json:"holder,omitempty"`
	Pinned bool   `json:"pinned,omitempty"`
	// Uses lists other resources that this one depends on.
	Uses []arm.ID `json:"uses,omitempty"`

	ETag     string `json:"etag,omitempty"`
	Created  Stamp  `json:"created,omitzero"`
	Modified Stamp  `json:"modified,omitzero"`

	decoded *sync.Map
}

// Stamp says who did something, and when.
type Stamp struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// NewRecord makes the record of a resource that needs no further work.
func NewRecord(id arm.ID, resourceType string, body arm.Doc) *Record {
	return &Record{ID: id, Type: resourceType, UID: uuid.NewString(), Body: body, State: Succeeded, ETag: uuid.NewString()}
}

// Edit returns a copy that may be changed and put back.
func (r *Record) Edit() *Record {
	edited := *r
	edited.Body, edited.decoded = r.Body.Clone(), nil
	return &edited
}

// Is reports whether the record, which may be nil, is of the type.
func (r *Record) Is(resourceType string) bool {
	return r != nil && arm.Same(r.Type, resourceType)
}
