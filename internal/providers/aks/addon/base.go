package addon

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var storageClasses = []struct{ name, driver, sku string }{
	{"default", nodes.DiskDriver, "StandardSSD_LRS"},
	{"managed", nodes.DiskDriver, "StandardSSD_LRS"},
	{"managed-csi", nodes.DiskDriver, "StandardSSD_LRS"},
	{"managed-premium", nodes.DiskDriver, "Premium_LRS"},
	{"managed-csi-premium", nodes.DiskDriver, "Premium_LRS"},
	{"azurefile", nodes.FileDriver, "Standard_LRS"},
	{"azurefile-csi", nodes.FileDriver, "Standard_LRS"},
	{"azurefile-premium", nodes.FileDriver, "Premium_LRS"},
	{"azurefile-csi-premium", nodes.FileDriver, "Premium_LRS"},
}

func furnish(ctx context.Context, client kubernetes.Interface) error {
	var group errgroup.Group
	for _, driver := range []string{nodes.DiskDriver, nodes.FileDriver} {
		create(ctx, &group, client.StorageV1().CSIDrivers().Create, &storagev1.CSIDriver{
			ObjectMeta: metav1.ObjectMeta{Name: driver}, Spec: storagev1.CSIDriverSpec{AttachRequired: ptr.To(false)},
		})
	}
	for _, c := range storageClasses {
		class := &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: c.name}, Provisioner: c.driver, Parameters: map[string]string{"skuName": c.sku},
			AllowVolumeExpansion: ptr.To(true), ReclaimPolicy: ptr.To(corev1.PersistentVolumeReclaimDelete),
		}
		if c.driver == nodes.DiskDriver {
			class.VolumeBindingMode = ptr.To(storagev1.VolumeBindingWaitForFirstConsumer)
		}
		if c.name == "default" {
			class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
		}
		create(ctx, &group, client.StorageV1().StorageClasses().Create, class)
	}

	const nodeReader = "system:aks-monitoring"
	create(ctx, &group, client.RbacV1().ClusterRoles().Create, &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: nodeReader},
		Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"", "metrics.k8s.io"}, Resources: []string{"nodes", "pods"}, Verbs: []string{"get", "list", "watch"}},
		},
	})
	// "view" is filled from this role by a controller. Naming the source too leaves no moment without the rights.
	for _, role := range []string{nodeReader, "view", "system:aggregate-to-view"} {
		create(ctx, &group, client.RbacV1().ClusterRoleBindings().Create, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "aks-monitoring-user:" + role},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: model.MonitoringRole}},
		})
	}
	return group.Wait()
}

func create[T any](ctx context.Context, group *errgroup.Group,
	send func(context.Context, T, metav1.CreateOptions) (T, error), object T) {
	group.Go(func() error {
		if _, err := send(ctx, object, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
		return nil
	})
}

// Due reports whether a cluster lacks what it should have.
func Due(cluster *model.Cluster) bool { return !cluster.Started }

// Sync gives a cluster what it should have, and returns its new Installed.
func Sync(ctx context.Context, config *rest.Config, cluster *model.Cluster) (map[string]string, error) {
	if !Due(cluster) {
		return cluster.Installed, nil
	}
	return nil, furnish(ctx, kubernetes.NewForConfigOrDie(config))
}
