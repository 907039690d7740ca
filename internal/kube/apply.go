package kube

import (
	"context"
	"errors"
	"fmt"
	"sort"

	cliobject "github.com/fluxcd/cli-utils/pkg/object"
	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// concurrency is how many requests one object's work has in flight.
const concurrency = 8

// Labels or annotations, all Flux's, by which an object opts out of, or into, a behaviour.
const (
	reconcileKey = "kustomize.toolkit.fluxcd.io/reconcile"
	ssaKey       = "kustomize.toolkit.fluxcd.io/ssa"
	forceKey     = "kustomize.toolkit.fluxcd.io/force"
	pruneKey     = "kustomize.toolkit.fluxcd.io/prune"
)

func notApplied() map[string]string {
	return map[string]string{reconcileKey: "disabled", ssaKey: "Ignore"}
}

// Inventory maps the ids of applied objects to their API versions.
type Inventory map[string]string

func (i Inventory) add(objects []*unstructured.Unstructured) {
	for _, object := range objects {
		i[cliobject.UnstructuredToObjMetadata(object).String()] = object.GroupVersionKind().Version
	}
}

// ApplyOptions tune ApplyInStages.
type ApplyOptions struct {
	// Owner is the field manager.
	Owner string
	// Force replaces an object whose immutable fields have changed.
	Force bool
	// DefaultNamespace is given to objects that need one and have none.
	DefaultNamespace string
}

// ApplyInStages applies definitions and namespaces, then classes, then the
// rest. A stage changes nothing unless all of it passes a dry run. It returns
// what it applied, also with an error.
func (c *Cluster) ApplyInStages(ctx context.Context, objects []*unstructured.Unstructured, o ApplyOptions) (Inventory, error) {
	var stages [3][]*unstructured.Unstructured
	for _, object := range objects {
		stage := 2
		if ssautils.IsClusterDefinition(object) {
			stage = 0
		} else if ssautils.IsClassDefinition(object) {
			stage = 1
		}
		stages[stage] = append(stages[stage], object)
	}
	options := ssa.ApplyOptions{
		Force: o.Force, ForceSelector: map[string]string{forceKey: "enabled"},
		ExclusionSelector: notApplied(), IfNotPresentSelector: map[string]string{ssaKey: "IfNotPresent"},
		// Taking over kubectl's fields is what undoes an edit that only added something.
		Cleanup: ssa.ApplyCleanupOptions{
			Annotations: []string{corev1.LastAppliedConfigAnnotation},
			FieldManagers: []ssa.FieldManager{
				{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply},
				{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
				{Name: "before-first-apply", OperationType: metav1.ManagedFieldsOperationUpdate},
			},
			Exclusions: map[string]string{ssaKey: "Merge"},
		},
	}
	applied := Inventory{}
	for _, stage := range stages {
		c.SettleNamespaces(stage, o.DefaultNamespace)
		_, written, err := c.ApplyAll(ctx, stage, o.Owner, options)
		if err != nil {
			applied.add(written)
			return applied, err
		}
		applied.add(stage)
		if err := c.AwaitServed(ctx, stage); err != nil {
			return applied, err
		}
	}
	return applied, nil
}

// SettleNamespaces gives each object the namespace that it will have in the
// cluster. Otherwise one object could have two ids, and be pruned under the other.
func (c *Cluster) SettleNamespaces(objects []*unstructured.Unstructured, defaultNamespace string) {
	for _, object := range objects {
		namespaced, err := c.IsObjectNamespaced(object)
		switch {
		case err != nil:
			// Applying it will report this, with the object's name.
			return
		case !namespaced:
			object.SetNamespace("")
		case object.GetNamespace() == "":
			object.SetNamespace(defaultNamespace)
		}
	}
}

// Prune deletes the objects that still carry the owner's labels and have not
// opted out. It returns those that it deleted.
func (c *Cluster) Prune(ctx context.Context, stale Inventory, owner map[string]string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for id, version := range stale {
		metadata, err := cliobject.ParseObjMetadata(id)
		if err != nil {
			return nil, fmt.Errorf("read the inventory: %w", err)
		}
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(metadata.GroupKind.WithVersion(version))
		object.SetNamespace(metadata.Namespace)
		object.SetName(metadata.Name)
		objects = append(objects, object)
	}
	sort.Sort(sort.Reverse(ssa.SortableUnstructureds(objects)))
	kept := notApplied()
	kept[pruneKey] = "disabled"
	var deleted []*unstructured.Unstructured
	var failures []error
	for _, object := range objects {
		subject := ssautils.FmtUnstructured(object)
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil && labels.SelectorFromSet(owner).Matches(labels.Set(object.GetLabels())) && !ssautils.AnyInMetadata(object, kept) {
			deleted = append(deleted, object)
			err = c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		if err != nil && !IsGone(err) {
			failures = append(failures, fmt.Errorf("prune %s: %w", subject, err))
		}
	}
	return deleted, errors.Join(failures...)
}

// IsGone reports whether an error says that there is no such object, or no such kind.
func IsGone(err error) bool { return apierrors.IsNotFound(err) || apimeta.IsNoMatchError(err) }

// IsSkipped reports whether an object has opted out of being applied.
func IsSkipped(object *unstructured.Unstructured) bool {
	return ssautils.AnyInMetadata(object, notApplied())
}

// LeaveIfPresent has an object applied only if it does not exist.
func LeaveIfPresent(object *unstructured.Unstructured) {
	ssautils.SetCommonMetadata([]*unstructured.Unstructured{object}, nil, map[string]string{ssaKey: "IfNotPresent"})
}
