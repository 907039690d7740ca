package nodes

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
)

const (
	// managedAnnotation lists the labels and taints that the pool gave a node, so that those of users are left alone.
	managedAnnotation     = "aksle.dev/managed"
	firstPodIPsAnnotation = "aksle.dev/first-pod-ips"
	downAnnotation        = "aksle.dev/down"
	kubeletPort           = 10250
	parallelRequests      = 16
	readyTimeout          = 3 * time.Minute
)

type managed struct {
	Labels []string `json:"labels"`
	Taints []string `json:"taints,omitempty"`
}

func taintKey(taint corev1.Taint) string { return taint.Key + ":" + string(taint.Effect) }

// Object returns the node as Kubernetes holds it, before it has reported any condition.
func (n Node) Object() *corev1.Node {
	object := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name},
		Spec:       corev1.NodeSpec{ProviderID: n.ProviderID, PodCIDRs: n.PodCIDRs},
		Status: corev1.NodeStatus{
			Capacity: n.Capacity, Allocatable: n.Allocatable, NodeInfo: n.Info,
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: n.InternalIP.String()}, {Type: corev1.NodeHostName, Address: n.Name},
			},
		},
	}
	if len(n.PodCIDRs) > 0 {
		object.Spec.PodCIDR = n.PodCIDRs[0]
	}
	if n.ExternalIP != "" {
		object.Status.Addresses = append(object.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: n.ExternalIP})
	}
	var first []string
	for _, address := range n.FirstPodIPs {
		first = append(first, address.String())
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, firstPodIPsAnnotation, strings.Join(first, ","))
	// The controller manager would add this while the node gets ready. Its own removal of the not-ready taint
	// would then meet a conflict, and wait a tenth of a second.
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, corev1.ObjectTTLAnnotationKey, "0")
	n.mark(object)
	return object
}

// mark replaces the labels and taints that the pool gave an object before with today's.
func (n Node) mark(object *corev1.Node) {
	var before managed
	_ = json.Unmarshal([]byte(object.Annotations[managedAnnotation]), &before) // none on a new node
	now := managed{Labels: slices.Sorted(maps.Keys(n.Labels))}
	for _, key := range before.Labels {
		delete(object.Labels, key)
	}
	for key, value := range n.Labels {
		metav1.SetMetaDataLabel(&object.ObjectMeta, key, value)
	}
	for _, taint := range n.Taints {
		now.Taints = append(now.Taints, taintKey(taint))
	}
	others := slices.DeleteFunc(object.Spec.Taints, func(taint corev1.Taint) bool {
		return slices.Contains(before.Taints, taintKey(taint)) || slices.Contains(now.Taints, taintKey(taint))
	})
	object.Spec.Taints = slices.Concat(n.Taints, others)
	if delete(object.Annotations, downAnnotation); n.Down {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, downAnnotation, "true")
	}
	encoded, _ := json.Marshal(now) // strings always encode
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, managedAnnotation, string(encoded))
}

// each runs do for all items, several at a time.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// register creates the missing Node objects, and brings the others' labels and taints up to date.
func register(ctx context.Context, client kubernetes.Interface, nodes []Node) error {
	api := client.CoreV1().Nodes()
	list, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	existing := map[string]*corev1.Node{}
	for i := range list.Items {
		existing[list.Items[i].Name] = &list.Items[i]
	}
	return each(ctx, nodes, func(ctx context.Context, node Node) error {
		current := existing[node.Name]
		if current == nil {
			_, err := api.Create(ctx, node.Object(), metav1.CreateOptions{})
			return err
		}
		marked := current.DeepCopy()
		if node.mark(marked); equality.Semantic.DeepEqual(marked, current) {
			return nil
		}
		return updateNode(ctx, client, node.Name, node.mark)
	})
}

func updateNode(ctx context.Context, client kubernetes.Interface, name string, change func(*corev1.Node)) error {
	return ignoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			change(node)
			_, err = client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		}
		return err
	}))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// IsReady reports whether a node is Ready and the control plane has noticed.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
}

func awaitReady(ctx context.Context, client kubernetes.Interface, nodes []Node) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	waiting := map[string]bool{}
	for _, node := range nodes {
		waiting[node.Name] = true
	}
	see := func(node *corev1.Node) {
		if _, down := node.Annotations[downAnnotation]; IsReady(node) != down {
			delete(waiting, node.Name)
		}
	}
	for {
		list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return fmt.Errorf("wait for %d nodes to be ready: %w", len(waiting), err)
		}
		for i := range list.Items {
			see(&list.Items[i])
		}
		if len(waiting) == 0 {
			return nil
		}
		changes, err := client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
		if err != nil {
			return fmt.Errorf("watch nodes: %w", err)
		}
		for event := range changes.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok && event.Type != watch.Deleted {
				see(node)
			}
			if len(waiting) == 0 {
				changes.Stop()
				return nil
			}
		}
	}
}

// deregister deletes Node objects and their pods, which Kubernetes would collect only after most of a minute.
func deregister(ctx context.Context, client kubernetes.Interface, names []string) error {
	if err := each(ctx, names, func(ctx context.Context, name string) error {
		return ignoreNotFound(client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}))
	}); err != nil {
		return err
	}
	pods, err := podsOn(ctx, client, names)
	if err != nil {
		return err
	}
	return each(ctx, pods, func(ctx context.Context, pod corev1.Pod) error {
		return ignoreNotFound(client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}))
	})
}

func podsOn(ctx context.Context, client kubernetes.Interface, names []string) ([]corev1.Pod, error) {
	selector := "spec.nodeName!="
	if len(names) == 1 {
		selector = "spec.nodeName=" + names[0]
	}
	list, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	wanted := sets.New(names...)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !wanted.Has(pod.Spec.NodeName) }), nil
}
