package simulator

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsinformers "k8s.io/client-go/informers/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/cloud"
)

const leastReplicas = 2

// serveLadders does the work of the autoscalers of CoreDNS and konnectivity, whose own pods are stand-ins.
func serveLadders(ctx context.Context, cluster *cloud.Cluster) {
	all := cluster.Informers.Core().V1().Nodes().Informer()
	standIns := appsinformers.NewFilteredDeploymentInformer(cluster.Client, metav1.NamespaceSystem, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = nodes.StandInLabel + "=true" })
	nodes.Control(ctx, standIns, func(ctx context.Context, deployment *appsv1.Deployment) error {
		ladder, ok := deployment.Annotations[nodes.LadderAnnotation]
		if !ok {
			return nil
		}
		wanted := replicasFor(ladder, len(all.GetStore().ListKeys()))
		if wanted == ptr.Deref(deployment.Spec.Replicas, 0) {
			return nil
		}
		scale := &autoscalingv1.Scale{
			ObjectMeta: metav1.ObjectMeta{Name: deployment.Name, Namespace: deployment.Namespace}, Spec: autoscalingv1.ScaleSpec{Replicas: wanted},
		}
		_, err := cluster.Client.AppsV1().Deployments(deployment.Namespace).UpdateScale(ctx, deployment.Name, scale, metav1.UpdateOptions{})
		return err
	}, all).Follow(all)
	go standIns.RunWithContext(ctx)
}

func replicasFor(ladder string, count int) int32 {
	wanted := int32(leastReplicas)
	for _, rung := range strings.Fields(ladder) {
		var from int
		var replicas int32
		if _, err := fmt.Sscanf(rung, "%d:%d", &from, &replicas); err == nil && count >= from {
			wanted = replicas
		}
	}
	return wanted
}
