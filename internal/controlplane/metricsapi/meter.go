package metricsapi

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/metrics/pkg/apis/metrics"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/script"
)

const kubeletTimeout = 5 * time.Second

// An autoscaler ignores a pod until it has been ready for a whole window.
var (
	measuredWindow = metav1.Duration{Duration: 10 * time.Second}
	scriptedWindow = metav1.Duration{Duration: time.Second}
)

type meter struct {
	client kubernetes.Interface
	nodes  corelisters.NodeLister
	pods   corelisters.PodLister
}

func metadataOf(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: object.GetName(), Namespace: object.GetNamespace(), Labels: object.GetLabels(), CreationTimestamp: metav1.Now(),
	}
}

// choose also sorts, as a list from storage is.
func choose[T metav1.Object](all []T, chosen func(metav1.Object) bool) []T {
	all = slices.DeleteFunc(all, func(object T) bool { return !chosen(object) })
	slices.SortFunc(all, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return all
}

func (m *meter) ofNodes(ctx context.Context, _ string, chosen func(metav1.Object) bool) (found []runtime.Object) {
	all, _ := m.nodes.List(labels.Everything()) // a cache cannot fail
	all = slices.DeleteFunc(choose(all, chosen), func(node *corev1.Node) bool { return !nodes.IsReady(node) })
	summaries, scripted := m.askKubelets(ctx, slices.DeleteFunc(slices.Clone(all), nodes.IsSimulated)), m.scriptedByNode()
	for _, node := range all {
		result := &metrics.NodeMetrics{ObjectMeta: metadataOf(node), Timestamp: metav1.Now(), Window: scriptedWindow}
		if nodes.IsSimulated(node) {
			result.Usage = quota.Add(corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}, scripted[node.Name])
		} else if summary := summaries[node.Name]; summary != nil {
			result.Usage, result.Window = usageOf(summary.Node.CPU, summary.Node.Memory), measuredWindow
		}
		if result.Usage != nil {
			found = append(found, result)
		}
	}
	return found
}

func (m *meter) scriptedByNode() map[string]corev1.ResourceList {
	sums := map[string]corev1.ResourceList{}
	pods, _ := m.pods.List(labels.Everything()) // a cache cannot fail
	for _, pod := range pods {
		for _, container := range scriptedContainers(pod) {
			sums[pod.Spec.NodeName] = quota.Add(sums[pod.Spec.NodeName], container.Usage)
		}
	}
	return sums
}

func (m *meter) ofPods(ctx context.Context, namespace string, chosen func(metav1.Object) bool) (found []runtime.Object) {
	pods, _ := m.pods.Pods(namespace).List(labels.Everything()) // a cache cannot fail
	pods = choose(pods, chosen)
	scripted, toAsk := sets.New[types.UID](), sets.New[*corev1.Node]()
	for _, pod := range pods {
		node, err := m.nodes.Get(pod.Spec.NodeName)
		switch {
		case err != nil || !nodes.IsReady(node):
		case nodes.RunsNoImage(pod, node):
			scripted.Insert(pod.UID)
		default:
			toAsk.Insert(node)
		}
	}
	summaries := m.askKubelets(ctx, toAsk.UnsortedList())
	for _, pod := range pods {
		result := &metrics.PodMetrics{ObjectMeta: metadataOf(pod), Timestamp: metav1.Now()}
		if scripted.Has(pod.UID) {
			result.Containers, result.Window = scriptedContainers(pod), scriptedWindow
		} else if summary := summaries[pod.Spec.NodeName]; summary != nil {
			result.Containers, result.Window = measuredContainers(pod, summary), measuredWindow
		}
		if len(result.Containers) > 0 {
			found = append(found, result)
		}
	}
	return found
}

func scriptedContainers(pod *corev1.Pod) (containers []metrics.ContainerMetrics) {
	add := func(specs []corev1.Container, statuses []corev1.ContainerStatus, plot script.Script) {
		for i := range specs {
			if status, _ := podutil.GetContainerStatus(statuses, specs[i].Name); status.State.Running != nil {
				containers = append(containers, metrics.ContainerMetrics{Name: status.Name, Usage: plot.Usage(&specs[i])})
			}
		}
	}
	plot, _ := script.Of(pod) // the pod's events tell of an error
	add(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, script.Script{})
	add(pod.Spec.Containers, pod.Status.ContainerStatuses, plot)
	return containers
}

// measuredContainers returns none unless all have been measured: an autoscaler would take a part for the whole.
func measuredContainers(pod *corev1.Pod, summary *stats.Summary) (containers []metrics.ContainerMetrics) {
	i := slices.IndexFunc(summary.Pods, func(s stats.PodStats) bool { return s.PodRef.UID == string(pod.UID) })
	if i < 0 || nodes.Finished(pod) {
		return nil
	}
	for _, container := range summary.Pods[i].Containers {
		usage := usageOf(container.CPU, container.Memory)
		if usage == nil {
			return nil
		}
		containers = append(containers, metrics.ContainerMetrics{Name: container.Name, Usage: usage})
	}
	return containers
}

// usageOf is nil until the kubelet has two samples.
func usageOf(cpu *stats.CPUStats, memory *stats.MemoryStats) corev1.ResourceList {
	if cpu == nil || cpu.UsageNanoCores == nil || memory == nil || memory.WorkingSetBytes == nil {
		return nil
	}
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewScaledQuantity(int64(*cpu.UsageNanoCores), resource.Nano),
		corev1.ResourceMemory: *resource.NewQuantity(int64(*memory.WorkingSetBytes), resource.BinarySI),
	}
}

// askKubelets leaves out those that do not answer.
func (m *meter) askKubelets(ctx context.Context, all []*corev1.Node) map[string]*stats.Summary {
	var mu sync.Mutex
	summaries := map[string]*stats.Summary{}
	_ = nodes.Each(ctx, all, func(ctx context.Context, node *corev1.Node) error {
		summary := &stats.Summary{}
		content, err := m.client.CoreV1().RESTClient().Get().Resource("nodes").Name(node.Name).SubResource("proxy").
			Suffix("stats/summary").Param("only_cpu_and_memory", "true").Timeout(kubeletTimeout).DoRaw(ctx)
		if err = cmp.Or(err, json.Unmarshal(content, summary)); err != nil {
			slog.Warn("could not read a node's metrics", "node", node.Name, "cause", err)
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		summaries[node.Name] = summary
		return nil
	})
	return summaries
}
