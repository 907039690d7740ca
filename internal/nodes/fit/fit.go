// Package fit tries out where pods would fit, for the autoscaler.
package fit

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// Snapshot is a cluster's nodes and pods at one time, on which an autoscaler can try things out.
// It knows resources, selectors, node affinity, taints, host ports and anti-affinity between hosts.
type Snapshot struct {
	// Pending are the pods that the scheduler could not place, and that fit on no node here either.
	Pending []*corev1.Pod

	bins    map[string]*bin
	daemons []*corev1.Pod // one of each DaemonSet
	budgets []policyv1.PodDisruptionBudget
}

// bin is a node with the pods that are, or would be, on it.
type bin struct {
	node *corev1.Node
	pods []*corev1.Pod
	used map[corev1.ResourceName]int64 // in thousandths
}

func requests(pod *corev1.Pod) map[corev1.ResourceName]int64 {
	amounts := map[corev1.ResourceName]int64{corev1.ResourcePods: 1000}
	for name, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		amounts[name] = quantity.MilliValue()
	}
	return amounts
}

func (b *bin) add(pod *corev1.Pod) {
	b.pods = append(b.pods, pod)
	for name, amount := range requests(pod) {
		b.used[name] += amount
	}
}

func (b *bin) tolerates(pod *corev1.Pod) bool {
	_, repelled := schedulinghelper.FindMatchingUntoleratedTaint(klog.Background(), b.node.Spec.Taints, pod.Spec.Tolerations,
		func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	return !repelled && !b.node.Spec.Unschedulable
}

func (b *bin) fits(pod *corev1.Pod, needs map[corev1.ResourceName]int64) bool {
	for name, amount := range needs {
		if allocatable := b.node.Status.Allocatable[name]; amount > 0 && b.used[name]+amount > allocatable.MilliValue() {
			return false
		}
	}
	selected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(b.node) // a broken selector matches nothing
	return selected && b.tolerates(pod) && !slices.ContainsFunc(b.pods, func(other *corev1.Pod) bool {
		return repels(pod, other) || repels(other, pod) || slices.ContainsFunc(hostPorts(pod), func(port int32) bool { return slices.Contains(hostPorts(other), port) })
	})
}

func hostPorts(pod *corev1.Pod) (ports []int32) {
	for i := range pod.Spec.Containers {
		for _, port := range pod.Spec.Containers[i].Ports {
			if port.HostPort != 0 {
				ports = append(ports, port.HostPort)
			}
		}
	}
	return ports
}

func repels(pod, other *corev1.Pod) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term corev1.PodAffinityTerm) bool {
		inScope := term.NamespaceSelector != nil || slices.Contains(term.Namespaces, other.Namespace) || len(term.Namespaces) == 0 && pod.Namespace == other.Namespace
		return term.TopologyKey == corev1.LabelHostname && inScope && selects(term.LabelSelector, other)
	})
}

func selects(selector *metav1.LabelSelector, pod *corev1.Pod) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(pod.Labels))
}

func place(pod *corev1.Pod, bins []*bin) bool {
	needs := requests(pod)
	i := slices.IndexFunc(bins, func(b *bin) bool { return b.fits(pod, needs) })
	if i >= 0 {
		bins[i].add(pod)
	}
	return i >= 0
}

// TakeSnapshot reads a cluster.
func TakeSnapshot(ctx context.Context, client kubernetes.Interface) (*Snapshot, error) {
	all, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	budgets, err := client.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return NewSnapshot(all.Items, pods.Items, budgets.Items), nil
}

// NewSnapshot places the pods on their nodes.
func NewSnapshot(all []corev1.Node, pods []corev1.Pod, budgets []policyv1.PodDisruptionBudget) *Snapshot {
	s := &Snapshot{bins: map[string]*bin{}, budgets: budgets}
	for i := range all {
		s.bins[all[i].Name] = &bin{node: &all[i], used: map[corev1.ResourceName]int64{}}
	}
	daemons := map[string]*corev1.Pod{}
	var unplaced []*corev1.Pod
	for i := range pods {
		switch pod := &pods[i]; {
		case nodes.Finished(pod):
		case s.bins[pod.Spec.NodeName] != nil:
			s.bins[pod.Spec.NodeName].add(pod)
			if !nodes.NeedsMoving(pod) {
				daemons[string(metav1.GetControllerOf(pod).UID)] = pod
			}
		case unschedulable(pod) && nodes.NeedsMoving(pod):
			unplaced = append(unplaced, pod)
		}
	}
	s.daemons = slices.Collect(maps.Values(daemons))
	// A pod that fits here is about to be placed, or is held up by something that another node would not mend.
	bins := s.binsExcept("")
	s.Pending = slices.DeleteFunc(unplaced, func(pod *corev1.Pod) bool { return place(pod, bins) })
	return s
}

func unschedulable(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

func (s *Snapshot) binsExcept(name string) []*bin {
	var bins []*bin
	for _, other := range slices.Sorted(maps.Keys(s.bins)) {
		if other != name {
			bins = append(bins, s.bins[other])
		}
	}
	return bins
}

// Growth is what new nodes of one kind would do for pending pods.
type Growth struct {
	Nodes  int
	Placed []*corev1.Pod
	// Waste is the share of the new nodes' CPU and memory that would stay unused.
	Waste float64
}

// Grow packs pods onto at most limit new nodes, each like one of the templates, which it takes in turn.
func (s *Snapshot) Grow(pods []*corev1.Pod, templates []*corev1.Node, limit int) Growth {
	var growth Growth
	var bins []*bin
	for _, pod := range pods {
		placed := place(pod, bins)
		for try := 0; !placed && len(bins) < limit && try < len(templates); try++ {
			fresh := s.newBin(templates[(len(bins)+try)%len(templates)])
			if placed = place(pod, []*bin{fresh}); placed {
				bins = append(bins, fresh)
			}
		}
		if placed {
			growth.Placed = append(growth.Placed, pod)
		}
	}
	growth.Nodes = len(bins)
	for _, b := range bins {
		growth.Waste += (2 - b.share(corev1.ResourceCPU) - b.share(corev1.ResourceMemory)) / float64(2*len(bins))
	}
	return growth
}

func (s *Snapshot) newBin(template *corev1.Node) *bin {
	fresh := &bin{node: template, used: map[corev1.ResourceName]int64{}}
	for _, daemon := range s.daemons {
		if fresh.tolerates(daemon) && labels.SelectorFromSet(daemon.Spec.NodeSelector).Matches(labels.Set(template.Labels)) {
			fresh.add(daemon)
		}
	}
	return fresh
}

func (b *bin) share(name corev1.ResourceName) float64 {
	allocatable := b.node.Status.Allocatable[name]
	return float64(b.used[name]) / float64(max(allocatable.MilliValue(), 1))
}

// Lacks reports whether a node has not arrived yet.
func (s *Snapshot) Lacks(name string) bool {
	return s.bins[name] == nil || !nodes.IsReady(s.bins[name].node)
}

// EmptiestFirst orders those of the nodes that are there by their number of pods.
func (s *Snapshot) EmptiestFirst(names []string) []string {
	return slices.SortedStableFunc(slices.Values(slices.DeleteFunc(names, s.Lacks)), func(a, b string) int { return len(s.bins[a].pods) - len(s.bins[b].pods) })
}

// Shrink says which nodes an autoscaler may remove.
type Shrink struct {
	Utilization                      float64
	KeepSystemPods, KeepLocalStorage bool
}

// TryRemove reports whether a node is little used and all its pods may and can move. If so, they have moved in the snapshot.
func (s *Snapshot) TryRemove(name string, rules Shrink) bool {
	b := s.bins[name]
	if b == nil || b.node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] == "true" ||
		max(b.share(corev1.ResourceCPU), b.share(corev1.ResourceMemory)) >= rules.Utilization {
		return false
	}
	moving := slices.DeleteFunc(slices.Clone(b.pods), func(pod *corev1.Pod) bool { return !nodes.NeedsMoving(pod) })
	var trial []*bin
	if len(moving) > 0 {
		for _, other := range s.binsExcept(name) {
			trial = append(trial, &bin{other.node, slices.Clip(other.pods), maps.Clone(other.used)})
		}
	}
	if slices.ContainsFunc(moving, func(pod *corev1.Pod) bool { return !s.mayEvict(pod, rules) || !place(pod, trial) }) {
		return false
	}
	for _, other := range trial {
		s.bins[other.node.Name] = other
	}
	delete(s.bins, name)
	return true
}

func (s *Snapshot) mayEvict(pod *corev1.Pod, rules Shrink) bool {
	budgeted := false
	for i := range s.budgets {
		if budget := &s.budgets[i]; budget.Namespace == pod.Namespace && selects(budget.Spec.Selector, pod) {
			if budgeted = true; budget.Status.DisruptionsAllowed == 0 {
				return false
			}
		}
	}
	if safe, said := pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]; said {
		return safe == "true"
	}
	local := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil || v.EmptyDir != nil })
	system := pod.Namespace == metav1.NamespaceSystem && !budgeted
	return metav1.GetControllerOf(pod) != nil && (!local || !rules.KeepLocalStorage) && (!system || !rules.KeepSystemPods)
}
