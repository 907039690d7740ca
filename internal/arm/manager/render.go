package manager

import (
	"cmp"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func (x *call) showing(status int, view *resource.View, record *resource.Record) Result {
	return Result{Status: status, Record: record, Body: x.encoded(view, record)}
}

// renderings are a record's latest few. Callers choose the api-version, so there cannot be one for each.
type renderings struct {
	latest [4]atomic.Pointer[rendering]
	count  atomic.Uint32
}

type rendering struct {
	apiVersion string
	whole      bool
	data       json.RawMessage
}

// encoded renders a record, which may be stored or not.
func (x *call) encoded(view *resource.View, record *resource.Record) json.RawMessage {
	if view == x.view && view.Get(record.ID) == record {
		return x.encodedStored(record)
	}
	return x.encode(view, record, x.readsWhole(record))
}

// encodedStored renders a record of the call's view, and keeps that for as long as the view.
func (x *call) encodedStored(record *resource.Record) json.RawMessage {
	whole := x.readsWhole(record)
	kept := resource.Memo(x.view, record, func() *renderings { return &renderings{} })
	for i := range kept.latest {
		if r := kept.latest[i].Load(); r != nil && r.apiVersion == x.APIVersion && r.whole == whole {
			return r.data
		}
	}
	data := x.encode(x.view, record, whole)
	kept.latest[int(kept.count.Add(1))%len(kept.latest)].Store(&rendering{x.APIVersion, whole, data})
	return data
}

func (x *call) readsWhole(record *resource.Record) bool {
	return !x.t.Opaque || x.Gatekeeper.Allows(x.view, x.Caller, x.t.Name+"/write", record.ID)
}

func (x *call) encode(view *resource.View, record *resource.Record, whole bool) json.RawMessage {
	response := x.render(view, record)
	if !whole && x.t.Redact != nil {
		x.t.Redact(response)
	} else if !whole {
		response = outline(response)
	}
	data, _ := json.Marshal(response) // a document always encodes
	return data
}

// outline keeps what ARM itself defines for every resource, none of which is secret.
func outline(response arm.Doc) arm.Doc {
	shown := arm.Doc{}
	for _, path := range []string{
		"id", "name", "type", "location", "tags", "kind", "sku", "zones", "identity", "managedBy",
		"properties.provisioningState", resource.OnlyStoredField,
	} {
		if response.Has(path) {
			shown.Set(path, response.Get(path))
		}
	}
	return shown
}

// joined returns a copy of a record's body with what other records add to it.
func (x *call) joined(view *resource.View, record *resource.Record) arm.Doc {
	body := record.Body.Clone()
	if x.t.Join != nil {
		x.t.Join(view, record, body)
	}
	return body
}

func (x *call) render(view *resource.View, record *resource.Record) arm.Doc {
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
			"lastModifiedBy": record.Modified.By, "lastModifiedByType": "Application",
			"lastModifiedAt": record.Modified.At.Format(time.RFC3339Nano),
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
