package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// put serves PUT and PATCH.
func (x *exchange) put() error {
	if err := x.readBody(); err != nil {
		return err
	}
	if !arm.ValidName(x.ID.Name()) {
		return arm.Errorf(http.StatusBadRequest, "InvalidResourceName",
			`The name %q must have at most 260 characters, and none of < > %% & : \ ? / or control characters.`, x.ID.Name())
	}
	request, err := withoutEnvelope(x.Body)
	if err != nil {
		return err
	}
	var accepted change
	if err := x.Repository.Update(x.ctx, func(tx *resource.Tx) (err error) {
		accepted, err = x.admit(tx, request)
		return err
	}); err != nil {
		return err
	}
	status := cmp.Or(x.t.UpdateStatus, http.StatusOK)
	if x.r.Method == http.MethodPatch {
		status = cmp.Or(x.t.PatchStatus, http.StatusOK)
	} else if accepted.operation.Created {
		status = cmp.Or(x.t.CreateStatus, http.StatusCreated)
	}
	if x.t.Pace != resource.Immediate {
		x.announce(accepted, status)
	}
	x.respond(status, accepted.view, accepted.record)
	return nil
}

func (x *exchange) admit(tx *resource.Tx, request arm.Doc) (change, error) {
	old, err := x.target(tx)
	if err != nil {
		return change{}, err
	}
	if repeated, err := x.checkIdle(tx, old); repeated.operation != nil || err != nil {
		return repeated, err
	}
	var oldBody arm.Doc
	record := resource.NewRecord(x.ID, x.t.Name, nil)
	record.State = resource.Creating
	if old != nil {
		oldBody, record = x.joined(tx.View, old), old.Edit()
		record.State = resource.Updating
	}
	record.ID = spelled(x.t, x.ID)
	if x.r.Method == http.MethodPatch {
		if request, err = x.patched(x.version.Render(oldBody), request); err != nil {
			return change{}, err
		}
	}
	write := &resource.Write{Request: x.Request, Tx: tx, Old: old, New: record, Allows: x.Gatekeeper.Allows}
	if write.Body, err = x.version.Check(request, oldBody); err != nil {
		return change{}, err
	}
	record.Body = write.Body.Clone()
	x.version.Carry(record.Body, oldBody)
	if err := admitEnvelope(x.t, oldBody, record.Body); err != nil {
		return change{}, err
	}
	tx.Put(record)
	if x.t.Admit != nil {
		if err := x.t.Admit(write); err != nil {
			return change{}, err
		}
	}
	if old == nil || !arm.Equal(oldBody, x.joined(tx.View, record)) {
		x.stamp(record)
	}
	return x.begin(tx, record, old == nil, x.t.Pace == resource.Background), nil
}

// target returns the record that a PUT or PATCH replaces, if any, once the request's conditions hold.
func (x *exchange) target(tx *resource.Tx) (*resource.Record, error) {
	if err := x.checkAncestors(tx.View, x.ID.Parent(), true); err != nil {
		return nil, err
	}
	if err := x.refuseBuiltIn(); err != nil {
		return nil, err
	}
	old := tx.Get(x.ID)
	if old == nil && x.r.Method == http.MethodPatch {
		return x.find(tx.View)
	}
	if x.repeats(tx.View, old) {
		return old, nil // its conditions held when it first arrived
	}
	return old, x.checkConditions(old)
}

func (x *exchange) refuseBuiltIn() error {
	if x.t.BuiltIn != nil && x.t.BuiltIn(x.ID) != nil {
		return arm.Errorf(http.StatusBadRequest, "OperationNotAllowed", "%s is built in, and cannot be changed.", x.ID.Name())
	}
	return nil
}

// spelled keeps the caller's case for names, and gives the fixed words of an id theirs.
func spelled(t *resource.Type, id arm.ID) arm.ID {
	segments := arm.Segments(string(id))
	segments[0] = "subscriptions"
	if id.Group() != "" {
		segments[2] = "resourceGroups"
	}
	if words := strings.Split(t.Name, "/"); t.Name != arm.GroupType {
		start := len(segments) - 2*len(words)
		segments[start], segments[start+1] = "providers", words[0]
		for i, word := range words[1:] {
			segments[start+2+2*i] = word
		}
	}
	return arm.Join(segments)
}

func (x *exchange) stamp(record *resource.Record) {
	record.ETag = uuid.NewString()
	record.Modified = resource.Stamp{By: x.Caller.AppID, At: time.Now().UTC()}
	if record.Created.By == "" {
		record.Created = record.Modified
	}
}

// withoutEnvelope drops the fields that the front door writes itself, and spells those that it reads.
func withoutEnvelope(body arm.Doc) (arm.Doc, error) {
	request := arm.Doc{}
	for _, key := range slices.Sorted(maps.Keys(body)) {
		switch lower := strings.ToLower(key); lower {
		case "id", "name", "type", "apiversion", "etag", "systemdata", strings.ToLower(resource.OnlyStoredField):
		case "location", "tags", "properties":
			if _, twice := request[lower]; twice {
				return nil, arm.Errorf(http.StatusBadRequest, "InvalidRequestContent", "The field %s is given twice, in different letter case.", lower)
			}
			request[lower] = body[key]
		default:
			request[key] = body[key]
		}
	}
	return request, nil
}

// patched applies a PATCH as RFC 7396 has it, except that tags are replaced as a whole.
func (x *exchange) patched(current, patch arm.Doc) (arm.Doc, error) {
	if x.t.Patch == resource.PatchAll {
		if patch["properties"] == nil {
			delete(patch, "properties") // the Go SDK writes null for "no change"
		}
		before, _ := json.Marshal(current) // documents always encode
		changes, _ := json.Marshal(patch)
		after, err := jsonpatch.MergePatch(before, changes)
		if err == nil {
			current, err = arm.ParseDoc(after)
		}
		if err != nil {
			return nil, arm.Errorf(http.StatusBadRequest, "InvalidRequestContent", "The patch cannot be applied: %v.", err)
		}
	}
	if tags, given := patch["tags"]; given {
		current["tags"] = tags
	}
	for _, path := range x.t.PatchReplaces {
		if patch.Has(path) {
			current.Set(path, patch.Get(path))
		}
	}
	return current, nil
}
