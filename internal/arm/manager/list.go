package manager

import (
	"encoding/json"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func (x *call) list() (Result, error) {
	if err := x.checkAncestors(x.view, x.ID, false); err != nil {
		return Result{}, err
	}
	if x.t.Collection != nil {
		body, err := x.t.Collection(x.asCall(nil))
		return Result{Status: http.StatusOK, Body: body}, err
	}
	page, err := resource.NewPage(x.asCall(nil))
	if err != nil {
		return Result{}, err
	}
	records, err := x.candidates(page)
	if err != nil {
		return Result{}, err
	}
	permission := x.permission(http.MethodGet)
	readsAll := x.Gatekeeper.Allows(x.view, x.Caller, permission, x.ID)
	for record := range records {
		if !readsAll && !x.Gatekeeper.Allows(x.view, x.Caller, permission, record.ID) {
			continue
		}
		if !page.Add(record.ID, func() json.RawMessage { return x.listed(record) }) {
			break
		}
	}
	// Across the subscription, Azure answers with whatever the caller may see, even nothing.
	if !readsAll && page.Empty() && x.ID.Group() != "" {
		return Result{}, x.require(permission, x.ID)
	}
	return Result{Status: http.StatusOK, Body: page.JSON()}, nil
}

// listed spares a page the search for each of its records, where they all came from the view.
func (x *call) listed(record *resource.Record) json.RawMessage {
	if x.t.List == nil {
		return x.encodedStored(record)
	}
	return x.encoded(x.view, record)
}

func (x *call) candidates(page *resource.Page) (iter.Seq[*resource.Record], error) {
	if x.t.List == nil {
		return x.view.ListAfter(x.t.Name, x.ID, page.After), nil
	}
	records, err := x.t.List(x.asCall(nil))
	records = slices.DeleteFunc(records, func(r *resource.Record) bool { return r.ID.Key() <= page.After.Key() })
	slices.SortFunc(records, func(a, b *resource.Record) int { return strings.Compare(a.ID.Key(), b.ID.Key()) })
	return slices.Values(records), err
}
