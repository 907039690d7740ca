// Package oncluster holds what the types that extend a cluster share: their declaration, and the way to the cluster.
package oncluster

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Namespace is the provider's.
const Namespace = "Microsoft.KubernetesConfiguration"

// The types of cluster that can be extended.
const (
	ManagedClusterType   = "Microsoft.ContainerService/managedClusters"
	ConnectedClusterType = "Microsoft.Kubernetes/connectedClusters"
)

// The levels of a status.
const (
	Information = "Information"
	Warning     = "Warning"
	Error       = "Error"
)

// Invalid is the rule for any value that cannot work.
var Invalid = arm.NewRule("configuration-invalid", 400, "ValidationFailed", arm.Inferred,
	"A Flux configuration, source control configuration or extension has a value that cannot work, or changes one that is fixed.")

var (
	noneDeleting = arm.NewRule("configuration-deletion-poll", 404, "ResourceNotFound", arm.Inferred,
		"azurerm 3 polls a cluster's extensions or Flux configurations after a deletion, and none is being deleted any more.")
	operationMissing = arm.NewRule("configuration-operation-missing", 404, "NotFound", arm.Inferred,
		"An extension or Flux configuration has no such operation.")
)

// Declare completes the declaration of a type that extends a cluster.
func Declare(t *resource.Type) *resource.Type {
	admit := t.Admit
	t.Scope = resource.Anywhere
	t.Admit = func(w *resource.Write) error {
		cluster := w.Tx.Get(w.ID.Parent())
		if !cluster.Is(ManagedClusterType) && !cluster.Is(ConnectedClusterType) {
			return Invalid.Refuse("",
				"A resource of type %s must lie below a cluster, of type %s or %s.", t.Name, ManagedClusterType, ConnectedClusterType)
		}
		if isStopped(cluster) {
			return clusterStopped.Refuse("", "The cluster %q is stopped. Start it first.", cluster.ID.Name())
		}
		return admit(w)
	}
	t.AdmitDelete = func(w *resource.Write) error {
		if isStopped(w.Tx.Get(w.ID.Parent())) && !w.Forced() {
			return clusterStopped.Refuse("", "The cluster %q is stopped. Start it first, or delete with forceDelete=true.", w.ID.Parent().Name())
		}
		setFlag(w.New, "forced", w.Forced())
		return nil
	}
	t.List = func(call *resource.Call) ([]*resource.Record, error) {
		records := call.View.List(t.Name, call.ID)
		// After a delete, azurerm 3.62 polls the collection, spelled this way, until it is not found.
		if strings.HasPrefix(call.Path, "///") && !slices.ContainsFunc(records, func(r *resource.Record) bool { return r.Deleting }) {
			return nil, noneDeleting.Refuse("", "No resource of type %s is being deleted here.", t.Name)
		}
		return records, nil
	}
	if t.Pace == resource.Background {
		t.Actions = append(t.Actions, resource.Action{
			Method: http.MethodGet, Path: "operations/*", Summary: "Gets the status of an operation.", Read: readOperation,
		})
	}
	return t
}

func readOperation(_ context.Context, call *resource.Call) (any, error) {
	operation := call.View.Operation(call.Args[0])
	if operation == nil || !operation.Target.Is(call.ID) {
		return nil, operationMissing.Refuse("", "%q has no operation %q.", call.ID.Name(), call.Args[0])
	}
	status := arm.Doc{"id": call.Path, "name": operation.ID, "status": operation.Status}
	if operation.Error != nil {
		status["error"] = operation.Error
	}
	return status, nil
}

// RefuseChange keeps fields as they were created.
func RefuseChange(w *resource.Write, paths ...string) error {
	for _, path := range paths {
		if w.Old != nil && !w.New.Body.Is(path, w.Old.Body.Text(path)) {
			return Invalid.Refuse(path,
				"The field %s cannot be changed from %q. Delete %q and create it again.", path, w.Old.Body.Text(path), w.ID.Name())
		}
	}
	return nil
}

// CheckLabel refuses a name that no namespace could have.
func CheckLabel(target, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return Invalid.Refuse(target,
			"%q names an object in the cluster, so it must be at most 63 lower-case letters, digits and inner hyphens.", name)
	}
	return nil
}
