package cloud

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// volumeSource says what stands behind a new volume.
type volumeSource func(driver, name string) (corev1.PersistentVolumeSource, error)

// SimulatedVolume has nothing behind it.
func SimulatedVolume(driver, name string) (corev1.PersistentVolumeSource, error) {
	return corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "simulated-" + name}}, nil
}

func isOurDriver(driver string) bool { return driver == nodes.DiskDriver || driver == nodes.FileDriver }

// ServeVolumes does the work of Azure's CSI controllers: it makes, grows and deletes volumes.
func ServeVolumes(ctx context.Context, client kubernetes.Interface, factory informers.SharedInformerFactory, source volumeSource, discard func(name string) error) {
	nodes.Control(ctx, factory.Core().V1().PersistentVolumeClaims().Informer(), func(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
		switch driver := claim.Annotations[volume.AnnStorageProvisioner]; {
		case !isOurDriver(driver) || claim.DeletionTimestamp != nil:
			return nil
		case claim.Spec.VolumeName == "":
			return provision(ctx, client, claim, source)
		default:
			return grow(ctx, client, claim)
		}
	})
	nodes.Control(ctx, factory.Core().V1().PersistentVolumes().Informer(), func(ctx context.Context, pv *corev1.PersistentVolume) error {
		if !isOurDriver(pv.Annotations[volume.AnnDynamicallyProvisioned]) || pv.Status.Phase != corev1.VolumeReleased ||
			pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			return nil
		}
		if err := discard(pv.Name); err != nil {
			return err
		}
		return client.CoreV1().PersistentVolumes().Delete(ctx, pv.Name, metav1.DeleteOptions{})
	})
}

func provision(ctx context.Context, client kubernetes.Interface, claim *corev1.PersistentVolumeClaim, source volumeSource) error {
	class, err := client.StorageV1().StorageClasses().Get(ctx, volume.GetPersistentVolumeClaimClass(claim), metav1.GetOptions{})
	if err != nil {
		return err
	}
	nodeName := claim.Annotations[volume.AnnSelectedNode]
	if nodeName == "" && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer {
		return nil
	}
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID), Annotations: map[string]string{volume.AnnDynamicallyProvisioned: class.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		},
	}
	if pv.Spec.PersistentVolumeSource, err = source(class.Provisioner, pv.Name); err != nil {
		return err
	}
	if _, err = client.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func grow(ctx context.Context, client kubernetes.Interface, claim *corev1.PersistentVolumeClaim) error {
	size := *claim.Spec.Resources.Requests.Storage()
	if claim.Status.Phase != corev1.ClaimBound || size.Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	pv, err := client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	pv.Spec.Capacity[corev1.ResourceStorage] = size
	if _, err := client.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{}); err != nil {
		return err
	}
	claim = claim.DeepCopy()
	claim.Status.Capacity = pv.Spec.Capacity
	_, err = client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}
