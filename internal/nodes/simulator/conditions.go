package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	kubeletstatus "k8s.io/kubernetes/pkg/kubelet/status"
)

func holds(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	_, condition := podutil.GetPodCondition(&pod.Status, kind)
	return condition != nil && condition.Status == corev1.ConditionTrue
}

func isMounted(pod *corev1.Pod) bool { return holds(pod, corev1.PodReadyToStartContainers) }

func (p *pass) setCondition(condition corev1.PodCondition) {
	podutil.UpdatePodCondition(&p.pod.Status, &condition)
}

// updateConditions derives the conditions from the containers and the readiness gates, by the kubelet's own code.
func (p *pass) updateConditions() {
	pod, status := p.pod, &p.pod.Status
	all := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
	if !isMounted(pod) {
		p.setCondition(corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse})
	}
	if !holds(pod, corev1.PodInitialized) {
		p.setCondition(kubeletstatus.GeneratePodInitializedCondition(pod, status, all, status.Phase))
	}
	p.setCondition(kubeletstatus.GenerateContainersReadyCondition(pod, status, all, status.Phase))
	p.setCondition(kubeletstatus.GeneratePodReadyCondition(pod, status, status.Conditions, all, status.Phase))
	if !holds(pod, corev1.PodScheduled) {
		p.setCondition(corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	}
}

// markUnready does for a pod of an unreachable node what the controller manager would, but at once.
func (p *pass) markUnready() {
	if holds(p.pod, corev1.PodReady) {
		p.setCondition(corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
	}
}
