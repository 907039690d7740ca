package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	genericapiserver "k8s.io/apiserver/pkg/server"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/server/routes"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/informers"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/controlplane/asaks"
	"github.com/aksle-dev/aksle/internal/controlplane/lean"
	"github.com/aksle-dev/aksle/internal/controlplane/metricsapi"
	"github.com/aksle-dev/aksle/internal/controlplane/passover"
	"github.com/aksle-dev/aksle/internal/notice"
)

// additions are what Aksle adds to the stock API server, at three points of its start: to its options, to its
// configuration, and to the server before that runs.
type additions struct {
	notify   notice.Sink
	webhooks []webhookPlugin
	caches   informers.SharedInformerFactory
	backends *passover.Backends
	openAPI  routes.OpenAPI
}

type webhookPlugin interface {
	SetAuthenticationInfoResolverWrapper(webhook.AuthenticationInfoResolverWrapper)
}

func newAdditions(o *genericoptions.AdmissionOptions, notify notice.Sink) *additions {
	a := &additions{notify: notify}
	utilruntime.Must(metricsv1beta1.AddToScheme(legacyscheme.Scheme)) // from which the OpenAPI documents learn its kinds
	add := func(place int, name string, plugin admission.Interface) {
		o.Plugins.Register(name, func(io.Reader) (admission.Interface, error) { return plugin, nil })
		o.RecommendedPluginOrder = slices.Insert(slices.Clone(o.RecommendedPluginOrder), place, name)
	}
	add(0, "AksleStoreQuota", controlplane.StoreQuota{Link: controlplane.OwnFolder().Refusal()})
	add(1, "AksleNodeGuard", asaks.NodeGuard{})
	add(2, "AksleNamespaceGuard", asaks.NamespaceGuard{})
	add(slices.Index(o.RecommendedPluginOrder, mutating.PluginName), "AksleWorkloadIdentity",
		&asaks.WorkloadIdentity{Settings: controlplane.OwnFolder().WorkloadIdentity()})
	add(len(o.RecommendedPluginOrder), "AksleOperators", passover.NewOperators(a.notify))
	add(len(o.RecommendedPluginOrder), "AksleStandIns", &passover.StandIns{Notify: a.notify})

	// Only a decorator gets to see the stock plugins.
	findWebhooks := admission.DecoratorFunc(func(plugin admission.Interface, _ string) admission.Interface {
		if found, ok := plugin.(webhookPlugin); ok {
			a.webhooks = append(a.webhooks, found)
		}
		return plugin
	})
	o.Decorators = append(admission.Decorators{findWebhooks}, o.Decorators...)
	return a
}

func (a *additions) configure(config *apiserver.Config) error {
	a.caches = config.KubeAPIs.ControlPlane.VersionedInformers
	a.backends = passover.NewBackends(a.caches, a.notify)
	admit, convert, err := a.backends.Webhooks()
	if err != nil {
		return err
	}
	for _, plugin := range a.webhooks {
		plugin.SetAuthenticationInfoResolverWrapper(admit)
	}
	stockConversion := config.ApiExtensions.ExtraConfig.AuthResolverWrapper
	config.ApiExtensions.ExtraConfig.AuthResolverWrapper = func(r webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
		return convert(stockConversion(r))
	}
	generic := config.KubeAPIs.ControlPlane.Generic
	generic.SkipOpenAPIInstallation, a.openAPI = true, routes.OpenAPI{Config: generic.OpenAPIConfig, V3Config: generic.OpenAPIV3Config}
	fewer := lean.WithoutBuiltIn(generic.OpenAPIConfig)
	config.ApiExtensions.GenericConfig.OpenAPIConfig, config.Aggregator.GenericConfig.OpenAPIConfig = fewer, fewer
	nodesFirst, err := lean.NewNodesFirst(a.caches.Core().V1().Pods().Informer())
	if err != nil {
		return err
	}
	rest := &lean.Rest{}
	go rest.Keep()
	stockChain := config.Aggregator.GenericConfig.BuildHandlerChainFunc
	config.Aggregator.GenericConfig.BuildHandlerChainFunc = func(api http.Handler, c *genericapiserver.Config) http.Handler {
		return rest.Before(nodesFirst.Before(stockChain(passover.HideStandIns(api), c)))
	}
	return errors.Join(asaks.ExemptSystemNamespaces(a.caches), a.backends.Aggregate(config.Aggregator))
}

func (a *additions) install(ctx context.Context, server *aggregator.APIAggregator) error {
	builtIn := server.GenericAPIServer.NextDelegate().(*genericapiserver.GenericAPIServer)
	if err := metricsapi.Install(builtIn, a.caches); err != nil {
		return err
	}
	lean.ServeOpenAPI(builtIn, a.openAPI)
	return a.backends.TrustEmptyAPIs(ctx, server)
}
