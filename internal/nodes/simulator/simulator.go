// Package simulator is the child that plays kubelet and cloud for simulated nodes.
package simulator

import (
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/kwok/pkg/apis/internalversion"
	kwokconfig "sigs.k8s.io/kwok/pkg/config"
	"sigs.k8s.io/kwok/pkg/kwok/controllers"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/cloud"
	"github.com/aksle-dev/aksle/internal/nodes/simulated"
)

const (
	heartbeatInterval = 30 * time.Second
)

//go:embed stages.yaml
var stages string

// Run plays kubelet and cloud for a cluster's simulated nodes until ctx ends. The first argument is a kubeconfig.
func Run(ctx context.Context, args []string) error {
	config, err := clientcmd.BuildConfigFromFlags("", args[0])
	if err != nil {
		return err
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	lister := factory.Core().V1().Nodes().Lister()
	if !slices.Contains(args, simulated.NodesOnlyArgument) {
		cloud.ServeLoadBalancers(ctx, client, factory, cloud.NewStandInAddresses(factory.Core().V1().Services().Lister()).Assign)
		cloud.ServeVolumes(ctx, client, factory, cloud.SimulatedVolume, func(string) error { return nil })
	}
	factory.Start(ctx.Done())
	if err := startKwok(ctx, client); err != nil {
		return fmt.Errorf("start kwok: %w", err)
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) { heartbeat(ctx, client, lister) }, heartbeatInterval)
	return nil
}

// startKwok links only kwok's controller. Its server, which can run commands on the host, stays out.
func startKwok(ctx context.Context, client kubernetes.Interface) error {
	byResource := map[internalversion.StageResourceRef][]*internalversion.Stage{}
	for document := range strings.SplitSeq(stages, "\n---\n") {
		stage, err := kwokconfig.UnmarshalWithType[*internalversion.Stage](document)
		if err != nil {
			return err
		}
		byResource[stage.Spec.ResourceRef] = append(byResource[stage.Spec.ResourceRef], stage)
	}
	addresses := &podAddresses{client: client, byNode: map[string]*addressBook{}}
	controller, err := controllers.NewController(controllers.Config{
		Clock: clock.RealClock{}, TypedClient: client, ID: simulated.Simulator, LocalStages: byResource,
		ManageNodesWithLabelSelector: nodes.SimulatedLabel + "=true",
		// kwok's own leases stay off: until its cache shows one, it ignores the node's pods, for up to a renewal.
		NodeLeaseDurationSeconds: 0,
		PodPlayStageParallelism:  16, NodePlayStageParallelism: 16, PodsOnNodeSyncParallelism: 4,
		FuncMap: map[string]any{
			"ReadyNode":    readyNode,
			"RunningPod":   podTemplate(func(pod *corev1.Pod) error { return addresses.start(ctx, pod) }),
			"SucceededPod": podTemplate(succeed),
		},
	})
	if err != nil {
		return err
	}
	return controller.Start(ctx)
}

func heartbeat(ctx context.Context, client kubernetes.Interface, lister listers.NodeLister) {
	all, _ := lister.List(labels.SelectorFromSet(labels.Set{nodes.SimulatedLabel: "true"})) // a cache cannot fail
	leases := client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	for _, node := range all {
		lease := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &node.Name, RenewTime: ptr.To(metav1.NowMicro()), LeaseDurationSeconds: ptr.To(int32(4 * heartbeatInterval / time.Second)),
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
