package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FieldManager owns the fields that Put writes.
const FieldManager = "aksle"

// Put makes an object as given, by server-side apply, and returns the result.
func (c *Cluster) Put(ctx context.Context, object client.Object) (*unstructured.Unstructured, error) {
	gvk, err := c.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	// The converter would share an unstructured object's own fields, which the answer replaces.
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	applied := &unstructured.Unstructured{Object: fields}
	applied.SetGroupVersionKind(gvk)
	if err := c.applyAs(ctx, FieldManager, applied); err != nil {
		return nil, fmt.Errorf("apply %s %s: %w", gvk.Kind, object.GetName(), err)
	}
	return applied, nil
}

func (c *Cluster) applyAs(ctx context.Context, owner string, object *unstructured.Unstructured) error {
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(owner), client.ForceOwnership)
}

// Reread returns the cluster's present copy of an object.
func (c *Cluster) Reread(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(object.GroupVersionKind())
	return live, c.Get(ctx, client.ObjectKeyFromObject(object), live)
}

// ListKind finds nothing of a kind that the cluster does not serve.
func (c *Cluster) ListKind(
	ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption,
) ([]*unstructured.Unstructured, error) {
	var found unstructured.UnstructuredList
	found.SetGroupVersionKind(kind)
	if err := c.List(ctx, &found, options...); client.IgnoreNotFound(err) != nil && !apimeta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list objects of kind %s: %w", kind.Kind, err)
	}
	objects := make([]*unstructured.Unstructured, len(found.Items))
	for i := range found.Items {
		objects[i] = &found.Items[i]
	}
	return objects, nil
}

// EnsureNamespace makes a namespace, unless it exists.
func (c *Cluster) EnsureNamespace(ctx context.Context, name string) error {
	err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	if client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}

// SetFinalizer adds or removes a finalizer.
func (c *Cluster) SetFinalizer(ctx context.Context, object *unstructured.Unstructured, finalizer string, present bool) error {
	if slices.Contains(object.GetFinalizers(), finalizer) == present {
		return nil
	}
	finalizers := slices.DeleteFunc(object.GetFinalizers(), func(name string) bool { return name == finalizer })
	if present {
		finalizers = append(finalizers, finalizer)
	}
	changed := object.DeepCopy()
	changed.SetFinalizers(finalizers)
	// Status moves the version on, so the guard is the list itself.
	patch := []map[string]any{{"op": "add", "path": "/metadata/finalizers", "value": finalizers}}
	if before := object.GetFinalizers(); len(before) > 0 {
		patch = slices.Insert(patch, 0, map[string]any{"op": "test", "path": "/metadata/finalizers", "value": before})
	}
	if err := c.Patch(ctx, changed, JSONPatch(patch)); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("change the finalizers of %s: %w", object.GetName(), err)
	}
	return nil
}

// JSONPatch is a list of operations, as RFC 6902 has them.
type JSONPatch []map[string]any

// Type implements client.Patch.
func (JSONPatch) Type() types.PatchType { return types.JSONPatchType }

// Data implements client.Patch.
func (j JSONPatch) Data(client.Object) ([]byte, error) { return json.Marshal(j) }
