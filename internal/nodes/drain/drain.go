// Package drain empties nodes.
package drain

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// Error names a pod that was still on its node when the time was up.
type Error struct {
	Node, Pod, Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("pod %s could not be evicted from node %s: %s", e.Pod, e.Node, e.Reason)
}

// Options say how nodes are emptied.
type Options struct {
	Deadline time.Time
	// Force deletes pods without regard to their disruption budgets.
	Force bool
}

// Cordon closes nodes to new pods, or opens them again.
func Cordon(ctx context.Context, client kubernetes.Interface, names []string, closed bool) error {
	return nodes.Each(ctx, names, func(ctx context.Context, name string) error {
		return nodes.Update(ctx, client, name, func(node *corev1.Node) { node.Spec.Unschedulable = closed })
	})
}

// Run cordons the nodes and evicts their pods. It is not kubectl's drain, which waits a second for each
// node and five for each refusal, where simulated pods take milliseconds.
func (d Options) Run(ctx context.Context, client kubernetes.Interface, names []string) error {
	if err := Cordon(ctx, client, names, true); err != nil {
		return err
	}
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		pods, err := nodes.PodsOn(ctx, client, names)
		if err != nil {
			return err
		}
		if pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !nodes.NeedsMoving(&pod) }); len(pods) == 0 {
			return nil
		}
		if obstacle := d.evictAll(ctx, client, pods); time.Now().After(d.Deadline) && obstacle != nil {
			return obstacle
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (d Options) evictAll(ctx context.Context, client kubernetes.Interface, pods []corev1.Pod) *Error {
	var mu sync.Mutex
	var obstacle *Error
	_ = nodes.Each(ctx, pods, func(ctx context.Context, pod corev1.Pod) error {
		if reason := d.evict(ctx, client, &pod); reason != "" {
			mu.Lock()
			defer mu.Unlock()
			obstacle = &Error{Node: pod.Spec.NodeName, Pod: pod.Namespace + "/" + pod.Name, Reason: reason}
		}
		return nil
	})
	return obstacle
}

// evict returns what keeps the pod from going, if anything does.
func (d Options) evict(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) string {
	var err error
	switch {
	case pod.DeletionTimestamp != nil:
		return "it is still terminating"
	case d.Force:
		err = client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
	default:
		// Without retries: client-go would sleep for the ten seconds that a refusal's Retry-After asks for.
		err = client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			MaxRetries(0).Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace}}).Do(ctx).Error()
	}
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		return "a PodDisruptionBudget blocks it: " + cause.Message
	}
	if nodes.IgnoreNotFound(err) != nil {
		return err.Error()
	}
	return ""
}
