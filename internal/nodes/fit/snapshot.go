// Package fit tries out where pods would fit, for the autoscaler. It asks the scheduler's own filters.
package fit

import (
	"context"
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// Objects are what a snapshot needs of a cluster.
type Objects struct {
	Nodes      corev1.NodeList
	Pods       corev1.PodList
	Namespaces corev1.NamespaceList
	Volumes    corev1.PersistentVolumeList
	DaemonSets appsv1.DaemonSetList
	Budgets    policyv1.PodDisruptionBudgetList
}

// Snapshot is a cluster's nodes and pods at one time, on which an autoscaler can try things out.
type Snapshot struct {
	// Pending are the pods that the scheduler could not place, and that fit on no node here either.
	Pending []*corev1.Pod

	objects *Objects
	filters *filters
	// bins are the nodes with their pods, by name. A trial changes only copies.
	bins map[string]*framework.NodeInfo
}

// TakeSnapshot reads a cluster.
func TakeSnapshot(ctx context.Context, client kubernetes.Interface) (*Snapshot, error) {
	var o Objects
	err := errors.Join(
		list(ctx, client.CoreV1().Nodes().List, &o.Nodes),
		list(ctx, client.CoreV1().Pods("").List, &o.Pods),
		list(ctx, client.CoreV1().Namespaces().List, &o.Namespaces),
		list(ctx, client.CoreV1().PersistentVolumes().List, &o.Volumes),
		list(ctx, client.AppsV1().DaemonSets("").List, &o.DaemonSets),
		list(ctx, client.PolicyV1().PodDisruptionBudgets("").List, &o.Budgets),
	)
	if err != nil {
		return nil, err
	}
	return NewSnapshot(&o)
}

func list[T any](ctx context.Context, read func(context.Context, metav1.ListOptions) (*T, error), into *T) error {
	all, err := read(ctx, metav1.ListOptions{})
	if err == nil {
		*into = *all
	}
	return err
}

// NewSnapshot places the pods on their nodes.
func NewSnapshot(o *Objects) (*Snapshot, error) {
	filters, err := newFilters(o)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{objects: o, filters: filters, bins: map[string]*framework.NodeInfo{}}
	for i := range o.Nodes.Items {
		s.bins[o.Nodes.Items[i].Name] = newBin(&o.Nodes.Items[i])
	}
	var unplaced []*corev1.Pod
	for i := range o.Pods.Items {
		switch pod := &o.Pods.Items[i]; {
		case nodes.Finished(pod):
		case s.bins[pod.Spec.NodeName] != nil:
			s.bins[pod.Spec.NodeName].AddPod(pod)
		case unschedulable(pod) && nodes.NeedsMoving(pod):
			unplaced = append(unplaced, pod)
		}
	}
	// A pod that fits here is about to be placed, or is held up by something that another node would not mend.
	t := s.newTrial("")
	s.Pending = slices.DeleteFunc(unplaced, t.place)
	s.keep(t)
	return s, nil
}

func newBin(node *corev1.Node) *framework.NodeInfo {
	bin := framework.NewNodeInfo()
	bin.SetNode(node)
	return bin
}

func unschedulable(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// Lacks reports whether a node has not arrived yet.
func (s *Snapshot) Lacks(name string) bool {
	return s.bins[name] == nil || !nodes.IsReady(s.bins[name].Node())
}

// trial is a way that the cluster might be. It shares with the snapshot the nodes that it has not changed.
type trial struct {
	filters *filters
	bins    []fwk.NodeInfo
	copied  map[int]bool
}

func (s *Snapshot) newTrial(without string) *trial {
	t := &trial{filters: s.filters, copied: map[int]bool{}}
	for _, name := range slices.Sorted(maps.Keys(s.bins)) {
		if name != without {
			t.bins = append(t.bins, s.bins[name])
		}
	}
	return t
}

func (s *Snapshot) keep(t *trial) {
	for i := range t.copied {
		s.bins[t.bins[i].Node().Name] = t.bins[i].(*framework.NodeInfo)
	}
}

// place puts a pod on the first node that takes it.
func (t *trial) place(pod *corev1.Pod) bool { return t.placeFrom(0, pod) }

func (t *trial) placeFrom(first int, pod *corev1.Pod) bool {
	i := slices.IndexFunc(t.bins[first:], t.filters.prepare(pod, t.bins))
	if i < 0 {
		return false
	}
	i += first
	if !t.copied[i] {
		t.bins[i], t.copied[i] = t.bins[i].Snapshot(), true
	}
	t.bins[i].(*framework.NodeInfo).AddPod(pod)
	return true
}

// share is how much of a node's CPU, and of its memory, is requested.
func share(bin fwk.NodeInfo) (cpu, memory float64) {
	used, all := bin.GetRequested(), bin.GetAllocatable()
	return float64(used.GetMilliCPU()) / float64(max(all.GetMilliCPU(), 1)), float64(used.GetMemory()) / float64(max(all.GetMemory(), 1))
}
