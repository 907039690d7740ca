package simulator

import (
	"context"
	"os"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/aksle-dev/aksle/internal/nodes/cloud"
	"github.com/aksle-dev/aksle/internal/nodes/simulated"
	"github.com/aksle-dev/aksle/internal/notice"
)

const workers = 16

// Run plays kubelet and cloud until ctx ends. The first argument is a kubeconfig. Notices go to standard output.
func Run(ctx context.Context, args []string) error {
	config, err := clientcmd.BuildConfigFromFlags("", args[0])
	if err != nil {
		return err
	}
	cluster, err := cloud.Connect(ctx, config)
	if err != nil {
		return err
	}
	notify := notice.To(os.Stdout)
	if !slices.Contains(args, simulated.NodesOnlyArgument) {
		cluster.ServeLoadBalancers(ctx, cloud.NewStandInAddresses(cluster.Informers.Core().V1().Services().Lister()).Assign)
		cluster.ServeVolumes(ctx, cloud.NoDisks{})
	}
	cluster.ServeIngresses(ctx)
	serveNodes(ctx, cluster)
	serveLadders(ctx, cluster)
	if err := servePods(ctx, cluster, notify); err != nil {
		return err
	}
	cluster.Start(ctx)
	<-ctx.Done()
	return nil
}
