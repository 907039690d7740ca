package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
