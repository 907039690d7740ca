package kubeconfiguration

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/flux"
)

// account is a service account that may do anything, in its namespace or in the whole cluster.
type account struct {
	namespace, name string
	clusterWide     bool
}

func (a account) objects() []client.Object {
	here := metav1.ObjectMeta{Namespace: a.namespace, Name: a.name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.namespace, Name: a.name}}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: here, Subjects: subjects, RoleRef: role}
	if a.clusterWide {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: a.name + ":" + a.namespace}, Subjects: subjects, RoleRef: role}
	}
	return []client.Object{binding, &corev1.ServiceAccount{ObjectMeta: here}}
}

// grant makes the account, and returns once its rights are in force.
func (a account) grant(ctx context.Context, cluster *flux.Cluster) error {
	if err := ensureNamespace(ctx, cluster, a.namespace); err != nil {
		return err
	}
	for _, object := range a.objects() {
		if _, err := cluster.Put(ctx, object); err != nil {
			return err
		}
	}
	return cluster.AwaitRights(ctx, a.namespace, a.name)
}

func (a account) revoke(ctx context.Context, cluster *flux.Cluster) error {
	for _, object := range a.objects() {
		if err := cluster.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove service account %s: %w", a.name, err)
		}
	}
	return nil
}
