package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// notYet is an error that waiting may cure.
type notYet struct{ error }

// poll repeats a check while it answers notYet, quickly at first. At the
// context's end it returns the last thing that was awaited.
func poll(ctx context.Context, check func(context.Context) error) error {
	var awaited error
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		err := check(ctx)
		if _, waiting := errors.AsType[notYet](err); !waiting {
			return err
		}
		if awaited == nil || ctx.Err() == nil {
			awaited = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("timed out waiting: %w", awaited)
		case <-time.After(pause):
		}
	}
}

// AwaitReady waits until each object has reached the state that it asks for.
func (c *Cluster) AwaitReady(ctx context.Context, objects []*unstructured.Unstructured) error {
	return poll(ctx, func(ctx context.Context) error { return c.CheckReady(ctx, &objects) })
}

// CheckReady narrows a list to the objects that are not ready, and says why.
func (c *Cluster) CheckReady(ctx context.Context, objects *[]*unstructured.Unstructured) error {
	verdicts := make([]error, len(*objects))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, object := range *objects {
		group.Go(func() error {
			verdicts[i] = c.readiness(ctx, object)
			if _, waiting := errors.AsType[notYet](verdicts[i]); waiting {
				return nil
			}
			return verdicts[i]
		})
	}
	failed := group.Wait()
	var pending []*unstructured.Unstructured
	for i, verdict := range verdicts {
		if verdict != nil {
			pending = append(pending, (*objects)[i])
		}
	}
	*objects = pending
	if failed != nil {
		return failed
	}
	return errors.Join(verdicts...)
}

func (c *Cluster) readiness(ctx context.Context, object *unstructured.Unstructured) error {
	subject := ssautils.FmtUnstructured(object)
	live, err := c.Reread(ctx, object)
	if _, expires, _ := unstructured.NestedInt64(object.Object, "spec", "ttlSecondsAfterFinished"); expires && apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return notYet{fmt.Errorf("%s: %w", subject, err)}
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
	return poll(ctx, func(context.Context) error {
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
	return poll(ctx, func(ctx context.Context) error {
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
	return poll(ctx, func(ctx context.Context) error {
		for ; len(objects) > 0; objects = objects[1:] {
			live, err := c.Reread(ctx, objects[0])
			if err != nil && !isGone(err) {
				return fmt.Errorf("wait for %s to go: %w", ssautils.FmtUnstructured(objects[0]), err)
			}
			if err == nil && live.GetUID() == objects[0].GetUID() {
				return notYet{fmt.Errorf("%s still exists", ssautils.FmtUnstructured(objects[0]))}
			}
		}
		return nil
	})
}
