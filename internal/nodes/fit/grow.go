package fit

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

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
	t, existing := s.newTrial(""), len(s.bins)
	for _, pod := range pods {
		// A pod that is spread may fit on an old node once another has a new one.
		first := existing
		if len(pod.Spec.TopologySpreadConstraints) > 0 {
			first = 0
		}
		placed := growth.Nodes > 0 && t.placeFrom(first, pod)
		for try := 0; !placed && growth.Nodes < limit && try < len(templates); try++ {
			t.bins = append(t.bins, s.newNode(templates[(growth.Nodes+try)%len(templates)], growth.Nodes))
			if placed = t.placeFrom(len(t.bins)-1, pod); placed {
				growth.Nodes++
			}
			t.bins = t.bins[:existing+growth.Nodes]
		}
		if placed {
			growth.Placed = append(growth.Placed, pod)
		}
	}
	for _, bin := range t.bins[existing:] {
		cpu, memory := share(bin)
		growth.Waste += (2 - cpu - memory) / float64(2*growth.Nodes)
	}
	return growth
}

// newNode is a host of its own, with the pods that DaemonSets would put there.
func (s *Snapshot) newNode(template *corev1.Node, number int) *framework.NodeInfo {
	node := template.DeepCopy()
	node.Name = fmt.Sprintf("%s-%d", node.Name, number)
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	bin := newBin(node)
	for i := range s.objects.DaemonSets.Items {
		set := &s.objects.DaemonSets.Items[i]
		pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
		pod.Namespace = set.Namespace
		if suits(pod, nodeaffinity.GetRequiredNodeAffinity(pod), node) {
			bin.AddPod(withRequests(pod))
		}
	}
	return bin
}

// withRequests gives a template's containers the requests that their pods get from their limits.
func withRequests(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	for i := range pod.Spec.Containers {
		resources := &pod.Spec.Containers[i].Resources
		requests := corev1.ResourceList{}
		maps.Copy(requests, resources.Limits)
		maps.Copy(requests, resources.Requests)
		resources.Requests = requests
	}
	return pod
}
