// Package passover lets an API server do without the programs of pods that run no image: their admission and
// conversion webhooks, their aggregated APIs, and their operators. It answers in their place inside the API server,
// and says so in a warning and a notice. No stored object changes.
package passover

import (
	"context"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/notice"
)

const remedy = "Check it with --nodes real."

// Backends knows what stands behind a cluster's Services.
type Backends struct {
	factory  informers.SharedInformerFactory
	services corelisters.ServiceLister
	pods     corelisters.PodLister
	nodes    corelisters.NodeLister
	notify   notice.Sink
}

// NewBackends reads caches that an API server keeps anyway. The factory must not have started.
func NewBackends(factory informers.SharedInformerFactory, notify notice.Sink) *Backends {
	core := factory.Core().V1()
	return &Backends{factory, core.Services().Lister(), core.Pods().Lister(), core.Nodes().Lister(), notify}
}

type backing int

const (
	// reachable is whatever must be called: a pod that runs, or a Service that selects none.
	reachable backing = iota
	// simulated is ready pods, none of which runs.
	simulated
	// unready is no ready pod, at which AKS fails too.
	unready
)

// behind reads pods, and not endpoints, which can lag behind a Deployment's being available.
func (b *Backends) behind(namespace, name string) backing {
	service, err := b.services.Services(namespace).Get(name)
	if err != nil || len(service.Spec.Selector) == 0 {
		return reachable
	}
	pods, _ := b.pods.Pods(namespace).List(labels.SelectorFromSet(service.Spec.Selector)) // a cache cannot fail
	found := unready
	for _, pod := range pods {
		node, err := b.nodes.Get(pod.Spec.NodeName)
		switch {
		case err != nil:
		case !nodes.RunsNoImage(pod, node):
			return reachable
		case podutil.IsPodReady(pod) || service.Spec.PublishNotReadyAddresses && pod.Status.PodIP != "":
			found = simulated
		}
	}
	return found
}

func (b *Backends) awaitCaches(ctx context.Context) {
	core := b.factory.Core().V1()
	cache.WaitFor(ctx, "", core.Services().Informer().HasSyncedChecker(), core.Pods().Informer().HasSyncedChecker(),
		core.Nodes().Informer().HasSyncedChecker())
}

func (b *Backends) allNodesSimulated() bool {
	all, _ := b.nodes.List(labels.Everything()) // a cache cannot fail
	return !slices.ContainsFunc(all, func(node *corev1.Node) bool { return !nodes.IsSimulated(node) })
}

// HideStandIns keeps stand-in pods out of what real kubelets list and watch. The simulator plays them.
// The handler must follow authentication.
func HideStandIns(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, _ := request.RequestInfoFrom(r.Context())
		caller, _ := request.UserFrom(r.Context())
		listsPods := info != nil && info.APIGroup == "" && info.Resource == "pods" && (info.Verb == "list" || info.Verb == "watch")
		if listsPods && caller != nil && slices.Contains(caller.GetGroups(), user.NodesGroup) {
			query := r.URL.Query()
			query.Set("labelSelector", strings.TrimPrefix(query.Get("labelSelector")+","+nodes.StandInLabel+"!=true", ","))
			r = r.Clone(r.Context())
			r.URL.RawQuery = query.Encode()
		}
		next.ServeHTTP(w, r)
	})
}
