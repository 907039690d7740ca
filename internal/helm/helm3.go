package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"time"

	helmkube "helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/kube"
)

// helm3Version is what charts see in .Capabilities.HelmVersion: that of Azure's helm-controller.
const helm3Version = "v3.19.2"

// helm3Client makes Helm 4's library treat a cluster as Helm 3 does, which is what Azure runs. It applies on the client's
// side, so an unknown field is dropped and a repeated variable tolerated, and it does not wait for custom resources.
type helm3Client struct {
	*helmkube.Client
	ctx context.Context // It ends every wait.
}

// Build does not validate. Helm 3 leaves that to any API server that could do it, and then does not ask it to.
func (c helm3Client) Build(manifests io.Reader, _ bool) (helmkube.ResourceList, error) {
	return c.Client.Build(manifests, false)
}

// Create overrides the hooks of an uninstall, which have no option of their own.
func (c helm3Client) Create(objects helmkube.ResourceList, options ...helmkube.ClientCreateOption) (*helmkube.Result, error) {
	return c.Client.Create(objects, append(options, helmkube.ClientCreateOptionServerSideApply(false, false))...)
}

func (c helm3Client) Update(original, target helmkube.ResourceList, options ...helmkube.ClientUpdateOption) (*helmkube.Result, error) {
	lenient := helmkube.ClientUpdateOptionFieldValidationDirective(helmkube.FieldValidationDirectiveIgnore)
	return c.Client.Update(original, target, append(options, lenient)...)
}

func (c helm3Client) GetWaiterWithOptions(strategy helmkube.WaitStrategy, _ ...helmkube.WaitOption) (helmkube.Waiter, error) {
	legacy, err := c.Client.GetWaiterWithOptions(helmkube.LegacyStrategy)
	if err != nil {
		return nil, err
	}
	clients, err := c.Factory.KubernetesClientSet()
	return waiter{ctx: c.ctx, legacy: legacy, clients: clients, onlyHooks: strategy == helmkube.HookOnlyStrategy}, err
}

// waiter judges as Helm 3's does. That one looks only every two seconds, and does not say what it waited for.
type waiter struct {
	ctx       context.Context // Helm passes none.
	legacy    helmkube.Waiter
	clients   kubernetes.Interface
	onlyHooks bool
}

func (w waiter) Wait(objects helmkube.ResourceList, timeout time.Duration) error {
	return w.awaitReady(objects, timeout, false)
}

func (w waiter) WaitWithJobs(objects helmkube.ResourceList, timeout time.Duration) error {
	return w.awaitReady(objects, timeout, true)
}

func (w waiter) awaitReady(objects helmkube.ResourceList, timeout time.Duration, jobs bool) error {
	if w.onlyHooks {
		return nil
	}
	checker := helmkube.NewReadyChecker(w.clients, helmkube.PausedAsReady(true), helmkube.CheckJobs(jobs))
	return w.await(objects, timeout, func(ctx context.Context, object *resource.Info) error {
		ready, err := checker.IsReady(ctx, object)
		_, unreachable := errors.AsType[*url.Error](err)
		switch {
		case unreachable || apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err):
			return kube.NotYet(err)
		case err != nil:
			return fmt.Errorf("%s: %w", subjectOf(object), err)
		case !ready:
			return kube.NotYet(fmt.Errorf("%s is not ready", subjectOf(object)))
		}
		return nil
	})
}

func (w waiter) WaitForDelete(objects helmkube.ResourceList, timeout time.Duration) error {
	if w.onlyHooks {
		return nil
	}
	return w.await(objects, timeout, func(_ context.Context, object *resource.Info) error {
		if err := object.Get(); err != nil {
			return client.IgnoreNotFound(err)
		}
		return kube.StillExists(object.Object.(*unstructured.Unstructured)) // Helm builds no other.
	})
}

func (w waiter) WatchUntilReady(hooks helmkube.ResourceList, timeout time.Duration) error {
	err := w.legacy.WatchUntilReady(hooks, timeout)
	if wait.Interrupted(err) && len(hooks) > 0 {
		return fmt.Errorf("timed out waiting: the hook %s has not completed", subjectOf(hooks[0]))
	}
	return err
}

func (w waiter) await(objects helmkube.ResourceList, timeout time.Duration, check func(context.Context, *resource.Info) error) error {
	ctx, cancel := context.WithTimeout(w.ctx, timeout)
	defer cancel()
	return kube.Poll(ctx, func(ctx context.Context) error {
		for ; len(objects) > 0; objects = objects[1:] {
			if err := check(ctx, objects[0]); err != nil {
				return err
			}
		}
		return nil
	})
}

func subjectOf(object *resource.Info) string {
	return path.Join(object.Mapping.GroupVersionKind.Kind, object.Namespace, object.Name)
}
