package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Account is a service account that may do anything, in its namespace or in the whole cluster.
type Account struct {
	Namespace, Name string
	ClusterWide     bool
}

func (a Account) objects() []client.Object {
	here := metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.Namespace, Name: a.Name}}
	role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: here, Subjects: subjects, RoleRef: role}
	if a.ClusterWide {
		everywhere := metav1.ObjectMeta{Name: a.Name + ":" + a.Namespace}
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: everywhere, Subjects: subjects, RoleRef: role}
	}
	return []client.Object{binding, &corev1.ServiceAccount{ObjectMeta: here}}
}

// Grant makes the account, and returns once its rights are in force.
func (a Account) Grant(ctx context.Context, cluster *Cluster) error {
	if err := cluster.EnsureNamespace(ctx, a.Namespace); err != nil {
		return err
	}
	for _, object := range a.objects() {
		if _, err := cluster.Put(ctx, object); err != nil {
			return err
		}
	}
	return cluster.AwaitRights(ctx, a.Namespace, a.Name)
}

// Revoke removes the account and its rights.
func (a Account) Revoke(ctx context.Context, cluster *Cluster) error {
	for _, object := range a.objects() {
		if err := cluster.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("remove service account %s: %w", a.Name, err)
		}
	}
	return nil
}
