package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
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
	// Storage may still be starting. The patience is that of the stock hooks.
	patiently := func(do func() error) error {
		return retry.OnError(wait.Backoff{Duration: 20 * time.Millisecond, Steps: 1500}, func(error) bool { return hook.Err() == nil }, do)
	}
	var roles, accounts []func() error
	if err := errors.Join(
		patiently(func() (err error) { roles, err = roleWrites(hook, client); return err }),
		patiently(func() (err error) { accounts, err = accountWrites(hook, client); return err }),
	); err != nil {
		return err
	}
	first := []func() error{ // Kubernetes makes the namespace too, but later than it is needed
		ensure(hook, client.CoreV1().Namespaces(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}),
		ensure(hook, registry.APIServices(), metricsapi.APIService()), ensure(hook, client.RbacV1().ClusterRoles(), metricsapi.ReaderRole()),
	}
	var group errgroup.Group
	group.SetLimit(32)
	for _, write := range slices.Concat(first, roles, priorityWrites(hook, client), accounts) {
		group.Go(func() error { return patiently(write) })
	}
	return group.Wait()
}

type objects[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

// create lets a cluster start that is over its quota, and so refuses.
func create[T any](ctx context.Context, api objects[T], object T) error {
	_, err := api.Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) || controlplane.IsRefusedWrite(err) {
		return nil
	}
	return err
}

// ensure creates an object that is missing.
func ensure[T metav1.Object](ctx context.Context, api objects[T], object T) func() error {
	return func() error {
		_, err := api.Get(ctx, object.GetName(), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return create(ctx, api, object)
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
func accountWrites(ctx context.Context, client kubernetes.Interface) (writes []func() error, err error) {
	api := client.CoreV1().ServiceAccounts(metav1.NamespaceSystem)
	present, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, account := range controllerAccounts() {
		if !slices.ContainsFunc(present.Items, func(other corev1.ServiceAccount) bool { return other.Name == account.Name }) {
			writes = append(writes, func() error { return create(ctx, api, &account) })
		}
	}
	return writes, nil
}

func controllerAccounts() (accounts []corev1.ServiceAccount) {
	names := sets.New[string]()
	for _, binding := range bootstrappolicy.ControllerRoleBindings() {
		names.Insert(binding.Subjects[0].Name)
	}
	for name := range names {
		accounts = append(accounts, corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}})
	}
	return accounts
}
