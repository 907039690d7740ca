package api

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// announce tells the client where to poll. Retry-After 0 with a held poll is the one shape on which no client sleeps.
func (x *exchange) announce(accepted change, status int) {
	location := "global"
	if anchor := accepted.view.Anchor(x.ID); anchor != nil {
		location = cmp.Or(anchor.Body.Text("location"), location)
	}
	link := func(kind string) string {
		return fmt.Sprintf("%s/subscriptions/%s/providers/%s/locations/%s/%s/%s?api-version=%s", x.endpoint(), x.ID.Subscription(),
			url.PathEscape(arm.Namespace(x.t.Name)), url.PathEscape(location), kind, accepted.operation.ID, x.APIVersion)
	}
	x.w.Header().Set("Azure-Asyncoperation", link("operations"))
	x.w.Header().Set("Retry-After", "0")
	if status == http.StatusAccepted && x.r.Method != http.MethodPatch {
		x.w.Header().Set("Location", link("operationresults"))
	}
}

// serveOperations answers polls and each provider's list of operations, and reports whether the path was one of them.
func (x *exchange) serveOperations(segments []string) (bool, error) {
	if x.r.Method != http.MethodGet {
		return false, nil
	}
	if args, ok := match("subscriptions/*/providers/*/locations/*/operations/*", segments); ok {
		return true, x.poll(args[3], x.writeStatus)
	}
	if args, ok := match("subscriptions/*/providers/*/locations/*/operationresults/*", segments); ok {
		return true, x.poll(args[3], x.writeResult)
	}
	if args, ok := match("providers/*/operations", segments); ok {
		return true, x.listPermissions(args[0])
	}
	return false, nil
}

func (x *exchange) poll(id string, write func(*resource.Operation)) error {
	operation := x.view.Operation(id)
	if operation == nil {
		return arm.Errorf(http.StatusNotFound, "NotFound", "There is no operation %q.", id)
	}
	if operation.Caller != x.Caller.ObjectID {
		if err := x.require(operation.Target.Type()+"/read", operation.Target); err != nil {
			return err
		}
	}
	x.hold(func(v *resource.View) bool {
		operation = cmp.Or(v.Operation(id), operation)
		return operation.Status != resource.InProgress
	})
	if operation.Status == resource.InProgress {
		x.w.Header().Set("Retry-After", "1") // with 0 here, some clients sleep 30 s
	}
	write(operation)
	return nil
}

func (x *exchange) writeStatus(operation *resource.Operation) {
	WriteJSON(x.w, http.StatusOK, struct {
		ID     string     `json:"id"`
		Name   string     `json:"name"`
		Status string     `json:"status"`
		Start  time.Time  `json:"startTime"`
		End    time.Time  `json:"endTime,omitzero"`
		Error  *arm.Error `json:"error,omitempty"`
	}{x.r.URL.Path, operation.ID, operation.Status, operation.Start, operation.End, operation.Error})
}

func (x *exchange) writeResult(operation *resource.Operation) {
	switch {
	case operation.Status == resource.InProgress:
		x.w.Header().Set("Location", x.endpoint()+x.r.URL.RequestURI())
		x.w.WriteHeader(http.StatusAccepted)
	case operation.Error != nil:
		WriteError(x.w, operation.Error)
	default:
		x.w.WriteHeader(http.StatusNoContent)
	}
}

// Permission is one entry in a provider's list of operations.
type Permission struct {
	Name, Resource, Summary string
}

// Permissions lists what can be done with a provider, from its declarations.
func Permissions(provider resource.Provider) []Permission {
	var all []Permission
	add := func(name, resourceName, summary string) {
		if name != "" && !slices.ContainsFunc(all, func(p Permission) bool { return p.Name == name }) {
			all = append(all, Permission{name, resourceName, summary})
		}
	}
	for _, t := range provider.Types {
		if _, name, public := strings.Cut(t.Name, "/"); public {
			prefix := permissionPrefix(t)
			add(prefix+"/read", name, "Gets or lists "+name+".")
			add(prefix+"/write", name, "Creates or updates "+name+".")
			add(prefix+"/delete", name, "Deletes "+name+".")
			for _, action := range t.Actions {
				add(action.PermissionFor(prefix), name, action.Summary)
			}
		}
	}
	for _, route := range provider.Routes {
		add(route.Permission, "subscriptions", route.Summary)
	}
	return all
}

func (x *exchange) listPermissions(namespace string) error {
	for _, provider := range x.Catalog.Providers {
		if strings.EqualFold(provider.Namespace, namespace) {
			var value []arm.Doc
			for _, p := range Permissions(provider) {
				value = append(value, arm.Doc{"name": p.Name, "origin": "user,system", "display": arm.Doc{
					"provider": provider.Namespace, "resource": p.Resource, "operation": strings.TrimSuffix(p.Summary, "."), "description": p.Summary,
				}})
			}
			WriteJSON(x.w, http.StatusOK, arm.Doc{"value": value})
			return nil
		}
	}
	return arm.Errorf(http.StatusNotFound, "InvalidResourceNamespace", "Aksle declares no operations for the provider %q.", namespace)
}
