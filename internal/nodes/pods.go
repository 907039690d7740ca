package nodes

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
)

// PodsOn lists the pods of some nodes.
func PodsOn(ctx context.Context, client kubernetes.Interface, names []string) ([]corev1.Pod, error) {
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

// Finished reports whether a pod has ended for good.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// NeedsMoving is false for pods that simply go with their node.
func NeedsMoving(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return !Finished(pod) && (owner == nil || owner.Kind != "DaemonSet" && owner.Kind != "Node")
}

// IsStandIn reports whether an object has StandInLabel.
func IsStandIn(object metav1.Object) bool { return object.GetLabels()[StandInLabel] == "true" }

// IsSimulated reports whether a node runs no containers.
func IsSimulated(node *corev1.Node) bool { return node.Labels[SimulatedLabel] == "true" }

// RunsNoImage reports whether the simulator, and no kubelet, plays a pod on its node.
func RunsNoImage(pod *corev1.Pod, node *corev1.Node) bool { return IsSimulated(node) || IsStandIn(pod) }

// AddressAt returns the address that lies offset after another.
func AddressAt(address netip.Addr, offset int) netip.Addr {
	for range offset {
		address = address.Next()
	}
	return address
}
