package manager

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var groupBeingDeleted = arm.NewRule("group-being-deleted", 409, "ResourceGroupBeingDeleted", arm.Reported,
	"The resource group is being deleted.")

// checkAncestors reports the outermost missing ancestor, from scope upwards. A write also needs them not to be going away.
func (x *call) checkAncestors(view *resource.View, scope arm.ID, write bool) error {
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
	case write && record.Is(resource.UnreadableType):
		return resource.Unreadable(record)
	case write && record.Deleting && record.Is(arm.GroupType):
		return groupBeingDeleted.Refuse("", "The resource group %q is being deleted.", scope.Name())
	case write && record.Deleting:
		return beingDeleted.Refuse("", "%q is being deleted.", scope.Name())
	}
	return nil
}

// find returns the resource that the request names.
func (x *call) find(view *resource.View) (*resource.Record, error) {
	if record := view.Get(x.ID); record != nil {
		return record, resource.Unreadable(record)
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

func (x *call) get() (Result, error) {
	record, err := x.find(x.view)
	if err != nil || x.method == http.MethodHead {
		return Result{Status: http.StatusNoContent}, err
	}
	return x.showing(http.StatusOK, x.view, record), nil
}

func (x *call) asCall(record *resource.Record) *resource.Call {
	path := cmp.Or(x.asked.RawPath, string(x.asked.Path))
	return &resource.Call{Request: x.Request, View: x.view, Record: record, Endpoint: x.asked.Endpoint, Path: path}
}
