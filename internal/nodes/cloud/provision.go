package cloud

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// noZone is the zone label of a node in a pool without zones.
const noZone = "0"

func (s storage) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := s.Client.StorageV1().StorageClasses().Get(ctx, volume.GetPersistentVolumeClaimClass(claim), metav1.GetOptions{})
	if err != nil {
		return err
	}
	node := claim.Annotations[volume.AnnSelectedNode]
	if node == "" && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer {
		return nil
	}
	pv := volumeFor(claim, class)
	if _, err := s.Client.CoreV1().PersistentVolumes().Get(ctx, pv.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	if err := checkModes(claim, class); err != nil {
		return err
	}
	from, err := s.originOf(ctx, claim)
	if err != nil {
		return err
	}
	if pv.Spec.NodeAffinity, err = s.zoneOf(ctx, class, node); err != nil {
		return err
	}
	if err := s.disks.Make(pv.Name, from); err != nil {
		return err
	}
	pv.Spec.PersistentVolumeSource = s.disks.Source(class.Provisioner, pv.Name)
	_, err = s.Client.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{})
	return err
}

func volumeFor(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: "pvc-" + string(claim.UID), Annotations: map[string]string{volume.AnnDynamicallyProvisioned: class.Provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
		},
	}
}

// parameter reads a class as Azure's drivers do, in any case.
func parameter(class *storagev1.StorageClass, name string) string {
	for key, value := range class.Parameters {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func checkModes(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) error {
	disk, block := class.Provisioner == nodes.DiskDriver, ptr.Deref(claim.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock
	shared := slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany)
	shares, _ := strconv.Atoi(parameter(class, "maxShares")) // unstated, a disk has one
	switch {
	case !disk && block:
		return fmt.Errorf("%s gives no block volumes", class.Provisioner)
	case disk && shared && !block:
		return fmt.Errorf("the class %s gives disks, and several nodes cannot share a disk's file system: "+
			"ask for ReadWriteOnce, or use a class such as azurefile-csi", class.Name)
	case disk && shared && shares < 2:
		return fmt.Errorf("several nodes can share a disk only if its class sets maxShares above 1, and %s does not", class.Name)
	}
	return nil
}

// zoneOf keeps a disk in the zone of its first pod's node, unless it is zone-redundant.
func (s storage) zoneOf(ctx context.Context, class *storagev1.StorageClass, nodeName string) (*corev1.VolumeNodeAffinity, error) {
	sku := cmp.Or(parameter(class, "skuName"), parameter(class, "storageAccountType"))
	if class.Provisioner != nodes.DiskDriver || nodeName == "" || strings.HasSuffix(strings.ToUpper(sku), "_ZRS") {
		return nil, nil
	}
	node, err := s.Client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
	if err != nil || cmp.Or(node.Labels[corev1.LabelTopologyZone], noZone) == noZone {
		return nil, err
	}
	inZone := corev1.NodeSelectorRequirement{
		Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelTopologyZone]},
	}
	terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}, nil
}

// originOf names the volume or snapshot that a claim copies, or returns "".
func (s storage) originOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (name string, err error) {
	source := claim.Spec.DataSourceRef
	var size resource.Quantity
	switch {
	case source == nil:
		return "", nil
	case source.Kind == "VolumeSnapshot":
		name, size, err = s.readySnapshot(ctx, claim.Namespace, source.Name)
	case source.Kind == "PersistentVolumeClaim":
		var original *corev1.PersistentVolumeClaim
		if original, err = s.boundClaim(ctx, claim.Namespace, source.Name); err == nil {
			name, size = original.Spec.VolumeName, *original.Status.Capacity.Storage()
		}
	default:
		err = fmt.Errorf("a volume populator must fill a claim from a %s", source.Kind)
	}
	if wanted := claim.Spec.Resources.Requests.Storage(); err == nil && wanted.Cmp(size) < 0 {
		err = fmt.Errorf("the claim asks for %s, which is less than the %s of the %s %s", wanted, &size, source.Kind, source.Name)
	}
	return name, err
}

func (s storage) boundClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	claim, err := s.Client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		_, err = s.volumeOf(ctx, claim)
	}
	return claim, err
}

// volumeOf asks the volume too, since a claim may name any.
func (s storage) volumeOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	if claim.Status.Phase == corev1.ClaimBound {
		pv, err := s.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		if err != nil || pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.UID == claim.UID {
			return pv, err
		}
	}
	return nil, fmt.Errorf("the claim %s is not bound yet", claim.Name)
}
