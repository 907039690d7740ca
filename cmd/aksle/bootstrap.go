package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/component-helpers/auth/rbac/reconciliation"
	apiregistration "k8s.io/kube-aggregator/pkg/client/clientset_generated/clientset/typed/apiregistration/v1"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/controlplane/metricsapi"
)

// slowHooks each sleep for a second, and then write their objects one at a time. bootstrap takes their place.
var slowHooks = []string{rbacrest.PostStartHookName, schedulingrest.PostStartHookName}

// bootstrap brings Kubernetes' built-in roles, bindings, priority classes and accounts, and the metrics API, up to date, side by side.
func bootstrap(hook genericapiserver.PostStartHookContext) error {
	client, err := kubernetes.NewForConfig(hook.LoopbackClientConfig)
	if err != nil {
		return err
	}
	registry, err := apiregistration.NewForConfig(hook.LoopbackClientConfig)
	if err != nil {
		return err
	}
	metricsWrites := []func() error{
		ensure(hook, registry.APIServices(), metricsapi.APIService()), ensure(hook, client.RbacV1().ClusterRoles(), metricsapi.ReaderRole()),
	}
	var group errgroup.Group
	group.SetLimit(16)
	// Storage may still be starting. The patience is that of the stock hooks.
	patiently := wait.Backoff{Duration: 20 * time.Millisecond, Steps: 1500}
	for _, write := range slices.Concat(roleWrites(client), priorityWrites(hook, client), accountWrites(hook, client), metricsWrites) {
		group.Go(func() error { return retry.OnError(patiently, func(error) bool { return hook.Err() == nil }, write) })
	}
	return group.Wait()
}

func withoutResult[T any](run func() (T, error)) func() error {
	return func() error { _, err := run(); return err }
}

func roleWrites(client kubernetes.Interface) (writes []func() error) {
	rbac, namespaces := client.RbacV1(), client.CoreV1().Namespaces()
	addRole := func(role reconciliation.RuleOwner, api reconciliation.RuleOwnerModifier) {
		writes = append(writes, withoutResult((&reconciliation.ReconcileRoleOptions{Role: role, Client: api, Confirm: true}).Run))
	}
	addBinding := func(binding reconciliation.RoleBinding, api reconciliation.RoleBindingModifier) {
		options := &reconciliation.ReconcileRoleBindingOptions{RoleBinding: binding, Client: api, Confirm: true}
		writes = append(writes, withoutResult(options.Run))
	}
	for _, role := range append(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()...) {
		addRole(reconciliation.ClusterRoleRuleOwner{ClusterRole: &role}, reconciliation.ClusterRoleModifier{Client: rbac.ClusterRoles()})
	}
	for _, binding := range append(bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings()...) {
		addBinding(reconciliation.ClusterRoleBindingAdapter{ClusterRoleBinding: &binding},
			reconciliation.ClusterRoleBindingClientAdapter{Client: rbac.ClusterRoleBindings()})
	}
	for _, roles := range bootstrappolicy.NamespaceRoles() {
		for _, role := range roles {
			addRole(reconciliation.RoleRuleOwner{Role: &role}, reconciliation.RoleModifier{Client: rbac, NamespaceClient: namespaces})
		}
	}
	for _, bindings := range bootstrappolicy.NamespaceRoleBindings() {
		for _, binding := range bindings {
			addBinding(reconciliation.RoleBindingAdapter{RoleBinding: &binding},
				reconciliation.RoleBindingClientAdapter{Client: rbac, NamespaceClient: namespaces})
		}
	}
	return writes
}

// ensure creates an object that is missing. A cluster that is over its quota refuses that, and must start all the same.
func ensure[T metav1.Object](ctx context.Context, api interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}, object T,
) func() error {
	return func() error {
		_, err := api.Get(ctx, object.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = api.Create(ctx, object, metav1.CreateOptions{})
		}
		if controlplane.IsRefusedWrite(err) {
			return nil
		}
		return err
	}
}

func priorityWrites(ctx context.Context, client kubernetes.Interface) (writes []func() error) {
	for _, class := range schedulingv1.SystemPriorityClasses() {
		writes = append(writes, ensure(ctx, client.SchedulingV1().PriorityClasses(), class))
	}
	return writes
}

// accountWrites makes the controllers' service accounts, which the controller manager would make one at a time.
func accountWrites(ctx context.Context, client kubernetes.Interface) (writes []func() error) {
	for _, binding := range bootstrappolicy.ControllerRoleBindings() {
		subject := binding.Subjects[0]
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: subject.Name}}
		writes = append(writes, ensure(ctx, client.CoreV1().ServiceAccounts(subject.Namespace), account))
	}
	return writes
}
