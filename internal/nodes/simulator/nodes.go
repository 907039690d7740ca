package simulator

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/cloud"
)

const heartbeatInterval = 30 * time.Second

// serveNodes keeps simulated nodes ready, apart from those that are down.
func serveNodes(ctx context.Context, cluster *cloud.Cluster) {
	all := cluster.Informers.Core().V1().Nodes()
	nodes.Work(ctx, nodes.NewController(ctx, all.Informer()), workers, func(ctx context.Context, node *corev1.Node) error {
		if !nodes.IsSimulated(node) || reportsReady(node) != nodes.IsDown(node) {
			return nil
		}
		// A patch, unlike an update, does not conflict with the controllers that are busy with a new node.
		patch, _ := json.Marshal(map[string]any{"status": map[string]any{"conditions": conditionsOf(node)}}) // conditions always encode
		_, err := cluster.Client.CoreV1().Nodes().PatchStatus(ctx, node.Name, patch)
		return err
	})
	go func() {
		cache.WaitFor(ctx, "", all.Informer().HasSyncedChecker())
		wait.UntilWithContext(ctx, func(ctx context.Context) { renewLeases(ctx, cluster.Client, all.Lister()) }, heartbeatInterval)
	}()
}

func reportsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func conditionsOf(node *corev1.Node) []corev1.NodeCondition {
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"},
	}
	now := metav1.Now()
	for i := range conditions {
		c := &conditions[i]
		c.Message, c.LastHeartbeatTime, c.LastTransitionTime = nodes.SimulatedMessage, now, now
		if nodes.IsDown(node) {
			c.Status, c.Reason, c.Message = corev1.ConditionUnknown, "NodeStatusUnknown", "A fault has taken this node down."
		}
	}
	return conditions
}

func renewLeases(ctx context.Context, client kubernetes.Interface, lister corelisters.NodeLister) {
	all, _ := lister.List(labels.SelectorFromSet(labels.Set{nodes.SimulatedLabel: "true"})) // a cache cannot fail
	leases := client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	for _, node := range all {
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{owner}},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &node.Name, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(4 * heartbeatInterval / time.Second)),
			},
		}
		if current, err := leases.Get(ctx, node.Name, metav1.GetOptions{}); err == nil {
			lease.ResourceVersion = current.ResourceVersion
		}
		// An update creates a lease that does not exist.
		if _, err := leases.Update(ctx, lease, metav1.UpdateOptions{}); err != nil {
			slog.Warn("could not renew a node's lease", "node", node.Name, "cause", err)
		}
	}
}
