package simulator

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// The functions here make the statuses that kwok's stages write. JSON is also the YAML that kwok expects.

func readyNode() (string, error) {
	now := metav1.Now()
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: nodes.SimulatedMessage},
	}
	for i := range conditions {
		conditions[i].LastHeartbeatTime, conditions[i].LastTransitionTime = now, now
	}
	status, err := json.Marshal(map[string]any{"conditions": conditions})
	return string(status), err
}

func podTemplate(change func(*corev1.Pod) error) func(object any) (string, error) {
	return func(object any) (string, error) {
		var pod corev1.Pod
		data, err := json.Marshal(object)
		if err == nil {
			err = json.Unmarshal(data, &pod)
		}
		if err == nil {
			err = change(&pod)
		}
		if err == nil {
			data, err = json.Marshal(pod.Status)
		}
		return string(data), err
	}
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) {
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	pod.Status.Conditions = append(others, corev1.PodCondition{Type: kind, Status: status, LastTransitionTime: metav1.Now()})
}

func containerStatuses(containers []corev1.Container, runs func(corev1.Container) bool) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	now := metav1.Now()
	for _, container := range containers {
		running := runs(container)
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}}
		if running {
			state = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
		}
		statuses = append(statuses, corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running})
	}
	return statuses
}

func succeed(pod *corev1.Pod) error {
	ended := func(corev1.Container) bool { return false }
	pod.Status.Phase = corev1.PodSucceeded
	pod.Status.InitContainerStatuses = containerStatuses(pod.Spec.InitContainers, ended)
	pod.Status.ContainerStatuses = containerStatuses(pod.Spec.Containers, ended)
	setCondition(pod, corev1.ContainersReady, corev1.ConditionFalse)
	setCondition(pod, corev1.PodReady, corev1.ConditionFalse)
	return nil
}

// podAddresses hands out each node's pod addresses. kwok's own pool forgets at a restart which are in use.
type podAddresses struct {
	client kubernetes.Interface
	mu     sync.Mutex
	byNode map[string]*addressBook
}

type addressBook struct {
	host  string
	first []netip.Addr
	// holders has a place for each pod that the node may run. A pod's addresses are that far after the first.
	holders []types.UID
}

func (a *podAddresses) start(ctx context.Context, pod *corev1.Pod) error {
	host, addresses, err := a.take(ctx, pod)
	if err != nil {
		return err
	}
	status := &pod.Status
	status.Phase, status.StartTime = corev1.PodRunning, ptr.To(metav1.Now())
	status.HostIP, status.HostIPs = host, []corev1.HostIP{{IP: host}}
	status.PodIP, status.PodIPs = addresses[0].IP, addresses
	status.InitContainerStatuses = containerStatuses(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
	})
	status.ContainerStatuses = containerStatuses(pod.Spec.Containers, func(corev1.Container) bool { return true })
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		setCondition(pod, kind, corev1.ConditionTrue)
	}
	return nil
}

func (a *podAddresses) take(ctx context.Context, pod *corev1.Pod) (host string, addresses []corev1.PodIP, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	book := a.byNode[pod.Spec.NodeName]
	if book == nil || !slices.Contains(book.holders, "") {
		if book, err = a.audit(ctx, pod.Spec.NodeName, book); err != nil {
			return "", nil, err
		}
		a.byNode[pod.Spec.NodeName] = book
	}
	if pod.Spec.HostNetwork {
		return book.host, []corev1.PodIP{{IP: book.host}}, nil
	}
	place := slices.Index(book.holders, pod.UID)
	if place < 0 {
		place = slices.Index(book.holders, "")
	}
	if place < 0 {
		return "", nil, fmt.Errorf("node %s has no pod address left", pod.Spec.NodeName)
	}
	book.holders[place] = pod.UID
	for _, first := range book.first {
		addresses = append(addresses, corev1.PodIP{IP: nodes.AddressAt(first, place).String()})
	}
	return book.host, addresses, nil
}

// audit makes a node's book from the pods that are there. The old book knows of addresses given but not yet shown.
func (a *podAddresses) audit(ctx context.Context, name string, old *addressBook) (*addressBook, error) {
	node, err := a.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := nodes.PodsOn(ctx, a.client, []string{name})
	if err != nil {
		return nil, err
	}
	book := &addressBook{holders: make([]types.UID, min(node.Status.Capacity.Pods().Value(), 1<<10))}
	for text := range strings.SplitSeq(node.Annotations[nodes.FirstPodIPsAnnotation], ",") {
		first, err := netip.ParseAddr(text)
		if err != nil || len(node.Status.Addresses) == 0 {
			return nil, fmt.Errorf("node %s lacks an address or the annotation %s", name, nodes.FirstPodIPsAnnotation)
		}
		book.first, book.host = append(book.first, first), node.Status.Addresses[0].Address
	}
	address := book.first[0]
	for place := range book.holders {
		for i := range pods {
			promised := old != nil && place < len(old.holders) && old.holders[place] == pods[i].UID
			if !nodes.Finished(&pods[i]) && (promised || pods[i].Status.PodIP == address.String()) {
				book.holders[place] = pods[i].UID
			}
		}
		address = address.Next()
	}
	return book, nil
}
