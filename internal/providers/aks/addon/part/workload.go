package part

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// Workload is a Deployment or a DaemonSet of stand-in pods, with its service account.
type Workload struct {
	// Namespace is kube-system unless stated.
	Name, Namespace string
	// Labels are those by which people select its pods. They default to app=NAME.
	Labels map[string]string
	// CPU and Memory are what each pod requests, if anything.
	CPU, Memory string
	// Replicas is 0 for one on every Linux node. Ladder, if set, is the value of nodes.LadderAnnotation.
	Replicas int32
	Ladder   string
	// Budget, if set, names a disruption budget that keeps one pod.
	Budget string
	// Tag, if set, is its image's. A new one replaces its pods.
	Tag string
}

// Selector matches its pods, and none of a user's that has the same labels.
func (w Workload) Selector() map[string]string {
	selector := map[string]string{nodes.StandInLabel: "true"}
	if maps.Copy(selector, w.Labels); w.Labels == nil {
		selector["app"] = w.Name
	}
	return selector
}

func (w Workload) place() (metav1.ObjectMeta, *metav1.LabelSelector) {
	return metav1.ObjectMeta{Name: w.Name, Namespace: cmp.Or(w.Namespace, metav1.NamespaceSystem)},
		&metav1.LabelSelector{MatchLabels: w.Selector()}
}

// Accessories returns its service account and its budget.
func (w Workload) Accessories() []runtime.Object {
	meta, selector := w.place()
	objects := []runtime.Object{&corev1.ServiceAccount{ObjectMeta: meta}}
	if w.Budget != "" {
		objects = append(objects, &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: w.Budget, Namespace: meta.Namespace},
			Spec: policyv1.PodDisruptionBudgetSpec{
				Selector: selector, MinAvailable: new(intstr.FromInt32(1)), UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
			},
		})
	}
	return objects
}

// Object returns its Deployment or DaemonSet.
func (w Workload) Object() runtime.Object {
	meta, selector := w.place()
	meta.Labels = w.Selector()
	template := w.template(meta.Namespace == metav1.NamespaceSystem)
	if w.Replicas == 0 {
		atOnce := &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("100%"))}
		return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
			Selector: selector, Template: template, UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: atOnce},
		}}
	}
	if w.Ladder != "" {
		meta.Annotations = map[string]string{nodes.LadderAnnotation: w.Ladder}
	}
	return &appsv1.Deployment{
		ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &w.Replicas, Selector: selector, Template: template},
	}
}

func (w Workload) template(system bool) corev1.PodTemplateSpec {
	requests := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]string{corev1.ResourceCPU: w.CPU, corev1.ResourceMemory: w.Memory} {
		if amount != "" {
			requests[name] = resource.MustParse(amount)
		}
	}
	spec := corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: w.Name, Image: "aksle.localhost/stand-in/" + w.Name + ":" + cmp.Or(w.Tag, "1"),
			Resources: corev1.ResourceRequirements{Requests: requests},
		}},
		ServiceAccountName: w.Name, AutomountServiceAccountToken: new(false), PriorityClassName: "system-node-critical",
		NodeSelector: map[string]string{corev1.LabelOSStable: string(corev1.Linux)},
	}
	if w.Replicas == 0 {
		// Elsewhere, Pod Security may refuse the host's network.
		spec.HostNetwork, spec.Tolerations = system, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	} else {
		systemPool := corev1.NodeSelectorRequirement{
			Key: "kubernetes.azure.com/mode", Operator: corev1.NodeSelectorOpIn, Values: []string{"system"},
		}
		spec.Tolerations = []corev1.Toleration{{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists}}
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
				Weight: 100, Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{systemPool}},
			}},
		}}
	}
	podLabels := labels.Merge(w.Selector(), labels.Set{ManagedByLabel: "aks"})
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: spec}
}
