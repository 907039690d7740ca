package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// checkAncestors reports the outermost missing ancestor, from scope upwards. A write also needs them not to be going away.
func (x *exchange) checkAncestors(view *resource.View, scope arm.ID, write bool) error {
	if scope.Type() == "" {
		return nil
	}
	if err := x.checkAncestors(view, scope.Parent(), write); err != nil {
		return err
	}
	record := view.Get(scope)
	switch {
	case record == nil && x.Catalog.Declared(scope.Type()) == nil && strings.Count(scope.Type(), "/") > 1:
		return nil // such as a cluster's namespace, which is a scope without being a resource
	case record == nil:
		return arm.NotFound(scope)
	case write && record.Deleting && record.Is(arm.GroupType):
		return arm.Errorf(http.StatusConflict, "ResourceGroupBeingDeleted", "The resource group %q is being deleted.", scope.Name())
	case write && record.Deleting:
		return beingDeleted.Refuse("", "%q is being deleted.", scope.Name())
	}
	return nil
}

// find returns the resource that the request names.
func (x *exchange) find(view *resource.View) (*resource.Record, error) {
	if record := view.Get(x.ID); record != nil {
		return record, nil
	}
	if err := x.checkAncestors(view, x.ID.Parent(), false); err != nil {
		return nil, err
	}
	if x.t.BuiltIn != nil {
		if record := x.t.BuiltIn(x.ID); record != nil {
			return record, nil
		}
	}
	if x.t.Missing != nil {
		return nil, x.t.Missing(x.ID)
	}
	return nil, arm.NotFound(x.ID)
}

func (x *exchange) get() error {
	// Terraform awaits a deletion by reading the resource without pause, so its reads are held like polls.
	if record := x.view.Get(x.ID); record != nil && record.Deleting && strings.Contains(x.r.UserAgent(), "HashiCorp") {
		x.view = x.hold(func(v *resource.View) bool { now := v.Get(x.ID); return now == nil || !now.Deleting })
	}
	record, err := x.find(x.view)
	if err != nil {
		return err
	}
	if x.r.Method == http.MethodHead {
		x.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	x.respond(http.StatusOK, x.view, record)
	return nil
}

const holdLimit = 20 * time.Second

// hold returns the first view in which done holds, or the latest one when a client should wait no longer.
func (x *exchange) hold(done func(*resource.View) bool) *resource.View {
	ctx, cancel := context.WithTimeout(x.ctx, holdLimit)
	defer cancel()
	view, _ := x.Repository.Await(ctx, done)
	return view
}

func (x *exchange) respond(status int, view *resource.View, record *resource.Record) {
	if record.ETag != "" {
		x.w.Header().Set("Etag", record.ETag)
	}
	WriteJSON(x.w, status, x.encoded(view, record))
}

type renderKey struct {
	record     *resource.Record
	apiVersion string
}

// encoded renders a stored record once for each view and api-version.
func (x *exchange) encoded(view *resource.View, record *resource.Record) json.RawMessage {
	encode := func() json.RawMessage {
		data, _ := json.Marshal(x.render(view, record)) // a document always encodes
		return data
	}
	if view != x.view || view.Get(record.ID) != record {
		return encode()
	}
	return resource.Memo(view, renderKey{record, x.APIVersion}, encode)
}

// joined returns a copy of a record's body with what other records add to it.
func (x *exchange) joined(view *resource.View, record *resource.Record) arm.Doc {
	body := record.Body.Clone()
	if x.t.Join != nil {
		x.t.Join(view, record, body)
	}
	return body
}

func (x *exchange) render(view *resource.View, record *resource.Record) arm.Doc {
	body := x.joined(view, record)
	if !x.t.Stateless {
		body.Set("properties.provisioningState", record.State)
	}
	if x.t.ETagAt != "" {
		body.Set(x.t.ETagAt, record.ETag)
	}
	if x.version.Has("systemData") && record.Created.By != "" {
		body["systemData"] = arm.Doc{
			"createdBy": record.Created.By, "createdByType": "Application", "createdAt": record.Created.At.Format(time.RFC3339Nano),
			"lastModifiedBy": record.Modified.By, "lastModifiedByType": "Application", "lastModifiedAt": record.Modified.At.Format(time.RFC3339Nano),
		}
	}
	response := x.version.Render(body)
	id := record.ID
	if x.t.SpellID != nil {
		id = x.t.SpellID(id)
	}
	response["id"], response["name"], response["type"] = string(id), id.Name(), cmp.Or(x.t.WireName, record.Type)
	if x.t.OnlyStored {
		response[resource.OnlyStoredField] = true
	}
	if x.t.Present != nil {
		x.t.Present(record, x.APIVersion, response)
	}
	return response
}

func (x *exchange) call(record *resource.Record) *resource.Call {
	return &resource.Call{Request: x.Request, View: x.view, Record: record, Endpoint: x.endpoint(), Path: x.r.URL.EscapedPath()}
}
