package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type notYet struct{ error }

// NotYet marks an error that waiting may cure.
func NotYet(err error) error { return notYet{err} }

func isNotYet(err error) bool {
	_, waiting := errors.AsType[notYet](err)
	return waiting
}

// Poll repeats a check while it answers NotYet, quickly at first. At the
// context's end it returns the last thing that was awaited.
func Poll(ctx context.Context, check func(context.Context) error) error {
	var awaited error
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		started := time.Now()
		err := check(ctx)
		if !isNotYet(err) && (err == nil || ctx.Err() == nil) {
			return err
		}
		if awaited == nil || ctx.Err() == nil {
			awaited = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("timed out waiting: %w", awaited)
		// Asking after many objects must leave the cluster time to work on them.
		case <-time.After(max(pause, min(3*time.Since(started), 5*time.Second))):
		}
	}
}

// AwaitReady waits until each object has reached the state that it asks for.
func (c *Cluster) AwaitReady(ctx context.Context, objects []*unstructured.Unstructured) error {
	return Poll(ctx, (&Watch{Cluster: c, Pending: objects}).Check)
}

// Watch follows objects until they are ready.
type Watch struct {
	Cluster *Cluster
	// Pending are those that have not been seen ready.
	Pending []*unstructured.Unstructured
	// Judges replace the usual idea of readiness for some kinds. They answer nil, NotYet or a failure, and run side by side.
	Judges map[schema.GroupKind]func(context.Context, *unstructured.Unstructured) error
}

// Check narrows Pending, and says why any are left.
func (w *Watch) Check(ctx context.Context) error {
	verdicts := each(w.Pending, func(_ int, object *unstructured.Unstructured) error { return w.readiness(ctx, object) })
	var pending []*unstructured.Unstructured
	var failure error
	for i, verdict := range verdicts {
		if verdict != nil {
			pending = append(pending, w.Pending[i])
		}
		if failure == nil && !isNotYet(verdict) {
			failure = verdict
		}
	}
	w.Pending = pending
	return cmp.Or(failure, errors.Join(verdicts...))
}

func (w *Watch) readiness(ctx context.Context, object *unstructured.Unstructured) error {
	subject := ssautils.FmtUnstructured(object)
	live, err := w.Cluster.Reread(ctx, object)
	if _, expires, _ := unstructured.NestedInt64(object.Object, "spec", "ttlSecondsAfterFinished"); expires && apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return notYet{fmt.Errorf("%s: %w", subject, err)}
	}
	if judge := w.Judges[object.GroupVersionKind().GroupKind()]; judge != nil {
		if err := judge(ctx, live); err != nil {
			return fmt.Errorf("%s %w", subject, err)
		}
		return nil
	}
	result, err := status.Compute(live)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", subject, err)
	case result.Status == status.FailedStatus:
		return fmt.Errorf("%s has failed: %s", subject, result.Message)
	case result.Status != status.CurrentStatus:
		return notYet{fmt.Errorf("%s is not ready: %s", subject, result.Message)}
	case ssautils.IsJob(live) && !hasCompleted(live):
		// A Job counts as current from the moment that it starts.
		return notYet{fmt.Errorf("%s has not completed", subject)}
	}
	return nil
}

func hasCompleted(job *unstructured.Unstructured) bool {
	_, completed, _ := unstructured.NestedString(job.Object, "status", "completionTime")
	suspended, _, _ := unstructured.NestedBool(job.Object, "spec", "suspend")
	return completed || suspended
}

// AwaitServed waits until the kinds that the definitions among the objects declare can be used.
func (c *Cluster) AwaitServed(ctx context.Context, objects []*unstructured.Unstructured) error {
	definitions := slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool {
		return !ssautils.IsCRD(o) || IsSkipped(o)
	})
	if err := c.AwaitReady(ctx, definitions); err != nil {
		return err
	}
	// Discovery follows an established definition by a moment.
	return Poll(ctx, func(context.Context) error {
		for _, definition := range definitions {
			group, _, _ := unstructured.NestedString(definition.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(definition.Object, "spec", "names", "kind")
			versions, _, _ := unstructured.NestedSlice(definition.Object, "spec", "versions")
			for _, item := range versions {
				if version, _ := item.(map[string]any); version["served"] == true {
					if _, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind}, fmt.Sprint(version["name"])); err != nil {
						return notYet{err}
					}
				}
			}
		}
		return nil
	})
}

// AwaitRights waits until the API server has learnt that an account may write in its namespace.
func (c *Cluster) AwaitRights(ctx context.Context, namespace, serviceAccount string) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return Poll(ctx, func(ctx context.Context) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               userOf(namespace, serviceAccount),
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "*", Group: "*", Resource: "*"},
		}}
		if err := c.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return notYet{fmt.Errorf("service account %s/%s has no rights", namespace, serviceAccount)}
	})
}

// AwaitGone waits until deleted objects no longer exist.
func (c *Cluster) AwaitGone(ctx context.Context, objects []*unstructured.Unstructured) error {
	return Poll(ctx, func(ctx context.Context) error {
		for ; len(objects) > 0; objects = objects[1:] {
			live, err := c.Reread(ctx, objects[0])
			if err != nil && !IsGone(err) {
				return fmt.Errorf("wait for %s to go: %w", ssautils.FmtUnstructured(objects[0]), err)
			}
			if err == nil && live.GetUID() == objects[0].GetUID() {
				return StillExists(live)
			}
		}
		return nil
	})
}

// StillExists says what a wait for an object's deletion is waiting for.
func StillExists(object *unstructured.Unstructured) error {
	subject := ssautils.FmtUnstructured(object)
	if IsCustom(object) && len(object.GetFinalizers()) > 0 {
		return NotYet(fmt.Errorf("%s still exists: its finalizer %s needs its operator, and no operator runs here unless "+
			"the server has --nodes real",
			subject, object.GetFinalizers()[0]))
	}
	return NotYet(fmt.Errorf("%s still exists", subject))
}

// IsCustom reports whether an object is of a kind that only an operator acts on. Flux's have Aksle's engine.
func IsCustom(object *unstructured.Unstructured) bool {
	group := object.GroupVersionKind().Group
	return !clientgoscheme.Scheme.IsGroupRegistered(group) && group != apiextensionsv1.GroupName && group != "apiregistration.k8s.io" &&
		!strings.HasSuffix(group, ".toolkit.fluxcd.io")
}

// IsSimulated reports whether the cluster's nodes are Aksle's simulated ones, on which no container runs.
func (c *Cluster) IsSimulated(ctx context.Context) bool {
	var nodes corev1.NodeList
	return c.List(ctx, &nodes, client.Limit(1)) == nil && len(nodes.Items) > 0 &&
		strings.HasPrefix(nodes.Items[0].Status.NodeInfo.ContainerRuntimeVersion, "simulated://")
}
