package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"

	"github.com/aksle-dev/aksle/internal/nodes"
)

const (
	contentPrefix          = "snapcontent-"
	defaultClassAnnotation = "snapshot.storage.kubernetes.io/is-default-class"
)

var (
	snapshotAPI      = schema.GroupVersion{Group: "snapshot.storage.k8s.io", Version: "v1"}
	snapshots        = snapshotAPI.WithResource("volumesnapshots")
	snapshotContents = snapshotAPI.WithResource("volumesnapshotcontents")
	snapshotClasses  = snapshotAPI.WithResource("volumesnapshotclasses")
)

func (s storage) serveSnapshots(ctx context.Context, informers []cache.SharedIndexInformer) {
	all, contents := informers[0], informers[1]
	nodes.Control(ctx, all, s.syncSnapshot, s.Informers.Storage().V1().CSIDrivers().Informer())
	collector := nodes.Control(ctx, contents, s.collect, s.Informers.Storage().V1().CSIDrivers().Informer())
	nodes.OnChange(all, func(snapshot metav1.Object) {
		bound := text(snapshot.(*unstructured.Unstructured), "status", "boundVolumeSnapshotContentName")
		collector.After(0, &metav1.ObjectMeta{Name: bound})
	})
}

func isReady(snapshot *unstructured.Unstructured) bool {
	ready, _, _ := unstructured.NestedBool(snapshot.Object, "status", "readyToUse")
	return ready
}

func (s storage) syncSnapshot(ctx context.Context, snapshot *unstructured.Unstructured) error {
	if isReady(snapshot) || snapshot.GetDeletionTimestamp() != nil {
		return nil
	}
	bind := s.take
	if text(snapshot, "spec", "source", "volumeSnapshotContentName") != "" {
		bind = s.adopt
	}
	content, size, err := bind(ctx, snapshot)
	if err != nil {
		status := map[string]any{"readyToUse": false, "error": map[string]any{"message": err.Error()}}
		// Only its text is passed on, so that it is tried again even if something was not found.
		return cmp.Or(s.setStatus(ctx, snapshots, snapshot, status), errors.New(err.Error()))
	}
	if content == nil {
		return nil
	}
	created := content.GetCreationTimestamp()
	if err := s.setStatus(ctx, snapshotContents, content, map[string]any{
		"readyToUse": true, "restoreSize": size.Value(), "creationTime": created.UnixNano(), "snapshotHandle": handleOf(content),
	}); err != nil {
		return err
	}
	return s.setStatus(ctx, snapshots, snapshot, map[string]any{
		"readyToUse": true, "restoreSize": size.String(), "creationTime": created.UTC().Format(time.RFC3339),
		"boundVolumeSnapshotContentName": content.GetName(), "error": nil,
	})
}

// handleOf returns the name under which Disks has a snapshot.
func handleOf(content *unstructured.Unstructured) string {
	return cmp.Or(text(content, "spec", "source", "snapshotHandle"), content.GetName())
}

// take copies a claim's volume, and returns the content that stands for the copy. That is nil for another driver's.
func (s storage) take(ctx context.Context, snapshot *unstructured.Unstructured) (*unstructured.Unstructured, resource.Quantity, error) {
	claim, err := s.boundClaim(ctx, snapshot.GetNamespace(), text(snapshot, "spec", "source", "persistentVolumeClaimName"))
	if err != nil {
		return nil, resource.Quantity{}, err
	}
	size, name := *claim.Status.Capacity.Storage(), contentPrefix+string(snapshot.GetUID())
	content, err := s.Dynamic.Resource(snapshotContents).Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return content, size, err
	}
	driver, err := s.driverOf(ctx, claim)
	if err != nil || !s.serves(driver) {
		return nil, size, err
	}
	class, err := s.snapshotClass(ctx, text(snapshot, "spec", "volumeSnapshotClassName"), driver)
	if err != nil {
		return nil, size, err
	}
	if err := s.disks.Make(name, claim.Spec.VolumeName); err != nil {
		return nil, size, err
	}
	content, err = s.Dynamic.Resource(snapshotContents).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": snapshotAPI.String(), "kind": "VolumeSnapshotContent", "metadata": map[string]any{"name": name},
		"spec": map[string]any{
			"driver": driver, "deletionPolicy": text(class, "deletionPolicy"), "volumeSnapshotClassName": class.GetName(),
			"source": map[string]any{"volumeHandle": claim.Spec.VolumeName},
			"volumeSnapshotRef": map[string]any{
				"apiVersion": snapshotAPI.String(), "kind": "VolumeSnapshot",
				"namespace": snapshot.GetNamespace(), "name": snapshot.GetName(), "uid": string(snapshot.GetUID()),
			},
		},
	}}, metav1.CreateOptions{})
	return content, size, err
}

func (s storage) driverOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (string, error) {
	pv, err := s.volumeOf(ctx, claim)
	switch {
	case err != nil:
		return "", err
	case pv.Spec.CSI != nil:
		return pv.Spec.CSI.Driver, nil
	}
	return pv.Annotations[volume.AnnDynamicallyProvisioned], nil
}

// snapshotClass returns the class of a name, or without one the driver's default.
func (s storage) snapshotClass(ctx context.Context, name, driver string) (*unstructured.Unstructured, error) {
	classes, err := s.Dynamic.Resource(snapshotClasses).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, class := range classes.Items {
		chosen := class.GetName() == name || name == "" && class.GetAnnotations()[defaultClassAnnotation] == "true"
		if chosen && text(&class, "driver") == driver {
			return &class, nil
		}
	}
	if name == "" {
		return nil, fmt.Errorf("the snapshot names no VolumeSnapshotClass, and %s has no default one", driver)
	}
	return nil, fmt.Errorf("there is no VolumeSnapshotClass %s for %s", name, driver)
}

// adopt binds a snapshot to the content that its user made for it.
func (s storage) adopt(ctx context.Context, snapshot *unstructured.Unstructured) (*unstructured.Unstructured, resource.Quantity, error) {
	var unknown resource.Quantity
	api := s.Dynamic.Resource(snapshotContents)
	content, err := api.Get(ctx, text(snapshot, "spec", "source", "volumeSnapshotContentName"), metav1.GetOptions{})
	if err != nil || !s.serves(text(content, "spec", "driver")) {
		return nil, unknown, err
	}
	owner, uid := ownerOf(content)
	if owner != cache.MetaObjectToName(snapshot) || uid != "" && uid != snapshot.GetUID() {
		return nil, unknown, fmt.Errorf("the VolumeSnapshotContent %s is meant for another snapshot", content.GetName())
	}
	if err := unstructured.SetNestedField(content.Object, string(snapshot.GetUID()), "spec", "volumeSnapshotRef", "uid"); err != nil {
		return nil, unknown, err
	}
	content, err = api.Update(ctx, content, metav1.UpdateOptions{})
	return content, unknown, err
}

func ownerOf(content *unstructured.Unstructured) (cache.ObjectName, types.UID) {
	field := func(name string) string { return text(content, "spec", "volumeSnapshotRef", name) }
	return cache.NewObjectName(field("namespace"), field("name")), types.UID(field("uid"))
}

// collect deletes a content whose snapshot has gone, if its policy says so.
func (s storage) collect(ctx context.Context, content *unstructured.Unstructured) error {
	owner, uid := ownerOf(content)
	if uid == "" || text(content, "spec", "deletionPolicy") != "Delete" || !s.serves(text(content, "spec", "driver")) {
		return nil
	}
	snapshot, err := s.Dynamic.Resource(snapshots).Namespace(owner.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if nodes.IgnoreNotFound(err) != nil || err == nil && snapshot.GetUID() == uid {
		return err
	}
	// A user's content may name anything, and only a snapshot is to go.
	if handle := handleOf(content); strings.HasPrefix(handle, contentPrefix) {
		if err := s.disks.Discard(handle); err != nil {
			return err
		}
	}
	return s.Dynamic.Resource(snapshotContents).Delete(ctx, content.GetName(), metav1.DeleteOptions{})
}

// readySnapshot returns a snapshot's handle and size.
func (s storage) readySnapshot(ctx context.Context, namespace, name string) (handle string, size resource.Quantity, err error) {
	snapshot, err := s.Dynamic.Resource(snapshots).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", size, err
	}
	if !isReady(snapshot) {
		return "", size, fmt.Errorf("the snapshot %s is not ready", name)
	}
	bound := text(snapshot, "status", "boundVolumeSnapshotContentName")
	content, err := s.Dynamic.Resource(snapshotContents).Get(ctx, bound, metav1.GetOptions{})
	if err != nil {
		return "", size, err
	}
	// Whoever may write a snapshot's status could name another namespace's content there.
	if _, uid := ownerOf(content); uid != snapshot.GetUID() {
		return "", size, fmt.Errorf("the VolumeSnapshotContent %s belongs to another snapshot", bound)
	}
	bytes, _, _ := unstructured.NestedInt64(content.Object, "status", "restoreSize") // unknown for an adopted one
	return handleOf(content), *resource.NewQuantity(bytes, resource.BinarySI), nil
}
