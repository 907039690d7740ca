package flux

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	cliobject "github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/kustomize"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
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

// Labels or annotations by which an object opts out of, or into, a behaviour.
const (
	reconcileKey = "kustomize.toolkit.fluxcd.io/reconcile"
	ssaKey       = "kustomize.toolkit.fluxcd.io/ssa"
	forceKey     = "kustomize.toolkit.fluxcd.io/force"
	pruneKey     = "kustomize.toolkit.fluxcd.io/prune"
)

func notApplied() map[string]string {
	return map[string]string{reconcileKey: kustomizev1.DisabledValue, ssaKey: kustomizev1.IgnoreValue}
}

// inventory maps the ids of applied objects to their API versions.
type inventory map[string]string

func inventoryOf(k *kustomizev1.Kustomization) inventory {
	all := inventory{}
	if k.Status.Inventory != nil {
		for _, entry := range k.Status.Inventory.Entries {
			all[entry.ID] = entry.Version
		}
	}
	return all
}

func (i inventory) add(objects []*unstructured.Unstructured) {
	for _, object := range objects {
		i[cliobject.UnstructuredToObjMetadata(object).String()] = object.GroupVersionKind().Version
	}
}

func (i inventory) toStatus() *kustomizev1.ResourceInventory {
	status := &kustomizev1.ResourceInventory{Entries: []kustomizev1.ResourceRef{}}
	for _, id := range slices.Sorted(maps.Keys(i)) {
		status.Entries = append(status.Entries, kustomizev1.ResourceRef{ID: id, Version: i[id]})
	}
	return status
}

type applyOptions struct {
	force            bool
	defaultNamespace string
	ignore           []jsondiff.IgnoreRule
}

func selectorOf(target *kustomize.Selector) *jsondiff.Selector {
	if target == nil {
		return nil
	}
	return &jsondiff.Selector{
		Group: target.Group, Version: target.Version, Kind: target.Kind, Name: target.Name, Namespace: target.Namespace,
		AnnotationSelector: target.AnnotationSelector, LabelSelector: target.LabelSelector,
	}
}

// applyInStages applies definitions and namespaces, then classes, then the
// rest. A stage changes nothing unless all of it passes a dry run. It returns
// what it applied, also with an error.
func (c *Cluster) applyInStages(ctx context.Context, objects []*unstructured.Unstructured, o applyOptions) (inventory, error) {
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
		Force: o.force, ForceSelector: map[string]string{forceKey: kustomizev1.EnabledValue},
		ExclusionSelector: notApplied(), IfNotPresentSelector: map[string]string{ssaKey: kustomizev1.IfNotPresentValue},
		DriftIgnoreRules: o.ignore, WaitInterval: 100 * time.Millisecond,
		// Taking over kubectl's fields is what undoes an edit that only added something.
		Cleanup: ssa.ApplyCleanupOptions{
			Annotations: []string{corev1.LastAppliedConfigAnnotation},
			FieldManagers: []ssa.FieldManager{
				{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply},
				{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
				{Name: "before-first-apply", OperationType: metav1.ManagedFieldsOperationUpdate},
			},
			Exclusions: map[string]string{ssaKey: kustomizev1.MergeValue},
		},
	}
	applied := inventory{}
	for _, stage := range stages {
		c.settleNamespaces(stage, o.defaultNamespace)
		// The field manager is Flux's, so that Flux can take over the objects.
		_, written, err := c.applyAll(ctx, stage, "kustomize-controller", options)
		if err != nil {
			applied.add(written)
			return applied, err
		}
		applied.add(stage)
		if err := c.awaitServed(ctx, stage); err != nil {
			return applied, err
		}
	}
	return applied, nil
}

// settleNamespaces gives each object the namespace that it will have in the
// cluster. Otherwise one object could have two ids, and be pruned under the other.
func (c *Cluster) settleNamespaces(objects []*unstructured.Unstructured, defaultNamespace string) {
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

// prune deletes the objects that still carry the owner's labels and have not
// opted out. It returns those that it deleted.
func (c *Cluster) prune(ctx context.Context, stale inventory, owner map[string]string) ([]*unstructured.Unstructured, error) {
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
	kept[pruneKey] = kustomizev1.DisabledValue
	var deleted []*unstructured.Unstructured
	var failures []error
	for _, object := range objects {
		subject := ssautils.FmtUnstructured(object)
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil && labels.SelectorFromSet(owner).Matches(labels.Set(object.GetLabels())) && !ssautils.AnyInMetadata(object, kept) {
			deleted = append(deleted, object)
			err = c.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		if err != nil && !isGone(err) {
			failures = append(failures, fmt.Errorf("prune %s: %w", subject, err))
		}
	}
	return deleted, errors.Join(failures...)
}

func isGone(err error) bool { return apierrors.IsNotFound(err) || apimeta.IsNoMatchError(err) }
