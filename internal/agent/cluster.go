package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/aksle-dev/aksle/internal/tunnel"
)

const (
	// The version cannot be watched.
	probeEvery   = 2 * time.Second
	probeTimeout = 10 * time.Second
	// lostAfter lets an API server restart without the cluster going offline.
	lostAfter = 30 * time.Second
)

// Cluster is the agent's side of a Kubernetes cluster: what it knows of it, and how requests get there.
type Cluster struct {
	host     string
	config   *rest.Config
	gitOps   bool
	client   kubernetes.Interface
	handlers map[tunnel.Channel]http.Handler
	// reconciled is set once an agent runs the engine. Several may share a Cluster.
	reconciled atomic.Bool

	mu       sync.Mutex
	latest   tunnel.Report
	answered time.Time
	failure  error
}

// Watch reads a cluster, and follows it until ctx ends. With gitOps, the server may use the agent's rights in it.
func Watch(ctx context.Context, config *rest.Config, gitOps bool) (*Cluster, error) {
	c := &Cluster{host: config.Host, config: config, gitOps: gitOps}
	var err error
	if c.client, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.handlers, err = newHandlers(config, gitOps); err != nil {
		return nil, err
	}
	nodes, err := c.watchNodes(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the nodes of the cluster at %s: %w", c.host, err)
	}
	c.probe(ctx, nodes)
	go wait.UntilWithContext(ctx, func(ctx context.Context) { c.probe(ctx, nodes) }, probeEvery)
	return c, nil
}

func (c *Cluster) watchNodes(ctx context.Context) (cache.Store, error) {
	// An informer would retry for ever, and say nothing of a wrong address or missing rights.
	first, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := c.client.CoreV1().Nodes().List(first, metav1.ListOptions{Limit: 1}); err != nil {
		return nil, err
	}
	informer := coreinformers.NewNodeInformer(c.client, 0, nil)
	warn := func(_ *cache.Reflector, err error) {
		slog.Warn("cannot follow the cluster's nodes; will keep trying", "cause", err)
	}
	if err := errors.Join(informer.SetTransform(trimNode), informer.SetWatchErrorHandler(warn)); err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil, ctx.Err()
	}
	return informer.GetStore(), nil
}

// trimNode keeps only what a report needs, since a cluster may have thousands.
func trimNode(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion, Labels: node.Labels},
		Spec:       corev1.NodeSpec{ProviderID: node.Spec.ProviderID},
		Status:     corev1.NodeStatus{Capacity: corev1.ResourceList{corev1.ResourceCPU: *node.Status.Capacity.Cpu()}},
	}, nil
}

func (c *Cluster) probe(ctx context.Context, store cache.Store) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	version, err := c.client.Discovery().ServerVersionWithContext(ctx)
	var nodes []*corev1.Node
	for _, node := range store.List() {
		nodes = append(nodes, node.(*corev1.Node))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure = err; err == nil {
		c.latest, c.answered = describe(strings.TrimPrefix(version.GitVersion, "v"), nodes), time.Now()
	}
}

func (c *Cluster) report() (tunnel.Report, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure != nil && time.Since(c.answered) > lostAfter {
		return tunnel.Report{}, fmt.Errorf("the cluster at %s does not answer: %w", c.host, c.failure)
	}
	return c.latest, nil
}
