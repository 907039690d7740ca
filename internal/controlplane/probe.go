package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// AwaitControllers returns once a new cluster's controller manager and scheduler are seen to work.
// A pod is admitted only when the first has made its service account, and the second then says that it fits nowhere.
func (p *Plane) AwaitControllers(ctx context.Context) error {
	pods := p.Client().CoreV1().Pods(metav1.NamespaceDefault)
	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "aksle-startup-probe"},
		Spec: corev1.PodSpec{
			Containers:   []corev1.Container{{Name: "probe", Image: "none"}},
			NodeSelector: map[string]string{"aksle.dev/nowhere": "true"},
		},
	}
	err := p.Await(ctx, "the controller manager", func(ctx context.Context) (bool, error) {
		_, err := pods.Create(ctx, probe, metav1.CreateOptions{})
		return err == nil || apierrors.IsAlreadyExists(err), nil
	})
	if err != nil {
		return err
	}
	err = p.Await(ctx, "the scheduler", func(ctx context.Context) (bool, error) {
		pod, err := pods.Get(ctx, probe.Name, metav1.GetOptions{})
		return err == nil && len(pod.Status.Conditions) > 0, nil
	})
	if err != nil {
		return err
	}
	if err := pods.Delete(ctx, probe.Name, metav1.DeleteOptions{GracePeriodSeconds: ptr.To[int64](0)}); err != nil {
		return err
	}
	return p.Client().CoreV1().Events(metav1.NamespaceDefault).DeleteCollection(ctx, metav1.DeleteOptions{},
		metav1.ListOptions{FieldSelector: "involvedObject.name=" + probe.Name})
}
