package cloud

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/storage/volume"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// Disks holds the content of volumes and snapshots, by name.
type Disks interface {
	// Make makes an empty one, or a copy of another. It may be called again for the same name.
	Make(name, from string) error
	// Source says how pods reach a volume.
	Source(driver, name string) corev1.PersistentVolumeSource
	Discard(name string) error
}

// NoDisks has nothing behind its volumes.
type NoDisks struct{}

// Make implements Disks.
func (NoDisks) Make(string, string) error { return nil }

// Source implements Disks.
func (NoDisks) Source(driver, name string) corev1.PersistentVolumeSource {
	return corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "simulated-" + name}}
}

// Discard implements Disks.
func (NoDisks) Discard(string) error { return nil }

// storage does the work of Azure's CSI controllers.
type storage struct {
	*Cluster
	disks Disks
}

// ServeVolumes makes, grows, snapshots and deletes the volumes of Azure's drivers, each while its CSIDriver exists.
func (c *Cluster) ServeVolumes(ctx context.Context, disks Disks) {
	s, core, drivers := storage{c, disks}, c.Informers.Core().V1(), c.Informers.Storage().V1().CSIDrivers().Informer()
	nodes.Control(ctx, core.PersistentVolumeClaims().Informer(), s.syncClaim, drivers).Follow(drivers)
	nodes.Control(ctx, core.PersistentVolumes().Informer(), s.reclaim, drivers).Follow(drivers)
	c.whileDefined(ctx, []schema.GroupVersionResource{snapshots, snapshotContents}, s.serveSnapshots)
}

func (s storage) serves(driver string) bool {
	_, err := s.Informers.Storage().V1().CSIDrivers().Lister().Get(driver)
	return err == nil && slices.Contains([]string{nodes.DiskDriver, nodes.FileDriver, nodes.BlobDriver}, driver)
}

func (s storage) syncClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	switch {
	case !s.serves(claim.Annotations[volume.AnnStorageProvisioner]) || claim.DeletionTimestamp != nil:
		return nil
	case claim.Spec.VolumeName != "":
		return s.grow(ctx, claim)
	}
	err := s.provision(ctx, claim)
	if err != nil {
		s.Events.Event(claim, corev1.EventTypeWarning, "ProvisioningFailed", err.Error())
		return errors.New(err.Error()) // so that it is tried again, even if something was not found
	}
	return nil
}

func (s storage) reclaim(ctx context.Context, pv *corev1.PersistentVolume) error {
	if !s.serves(pv.Annotations[volume.AnnDynamicallyProvisioned]) || pv.Status.Phase != corev1.VolumeReleased ||
		pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	if err := s.disks.Discard(pv.Name); err != nil {
		return err
	}
	return s.Client.CoreV1().PersistentVolumes().Delete(ctx, pv.Name, metav1.DeleteOptions{})
}

func (s storage) grow(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	size := *claim.Spec.Resources.Requests.Storage()
	if claim.Status.Phase != corev1.ClaimBound || size.Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	pv, err := s.volumeOf(ctx, claim)
	if err != nil {
		return err
	}
	pv.Spec.Capacity[corev1.ResourceStorage] = size
	if _, err := s.Client.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{}); err != nil {
		return err
	}
	claim = claim.DeepCopy()
	claim.Status.Capacity = pv.Spec.Capacity
	_, err = s.Client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}
