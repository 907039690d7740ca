package script

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func annotated(name, value string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{name: value}}}
}

func TestABadAnnotationIsNamed(t *testing.T) {
	for name, values := range map[string][]string{
		ExitCodeAnnotation: {"", "256", "-1", "crash"}, RunForAnnotation: {"10", "-1s"}, ReadyAnnotation: {"never"},
		CPUAnnotation: {"much", "-1", "1e999999999"}, MemoryAnnotation: {"1 GB"},
	} {
		for _, value := range values {
			if _, err := Of(annotated(name, value)); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: %q gives %v", name, value, err)
			}
		}
	}
	if s, err := Of(annotated(ReadyAnnotation, " False\n")); err != nil || s.Ready {
		t.Errorf("as people type it: %+v, %v", s, err)
	}
}

func TestUsageKeepsToLimits(t *testing.T) {
	container := &corev1.Container{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("8Mi"),
	}}}
	busy, _ := Of(annotated(CPUAnnotation, "2"))
	if usage := busy.Usage(container); usage.Cpu().String() != "100m" || usage.Memory().String() != "8Mi" || busy.OutOfMemory(container) {
		t.Errorf("a busy container uses %v", usage)
	}
	if large, _ := Of(annotated(MemoryAnnotation, "9Mi")); !large.OutOfMemory(container) {
		t.Error("a container outgrows its limit and lives")
	}
}
