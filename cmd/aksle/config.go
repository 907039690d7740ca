package main

import (
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/filters"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	kubecontrolplane "k8s.io/kubernetes/pkg/controlplane"
	controlplaneserver "k8s.io/kubernetes/pkg/controlplane/apiserver"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
	"k8s.io/kubernetes/pkg/kubeapiserver"

	"github.com/aksle-dev/aksle/internal/controlplane/lean"
)

// newConfig stands for apiserver.NewConfig, which makes two RSA keys so that the server can call itself, and has no way around
// that. Compare the two when Kubernetes is upgraded.
func newConfig(o options.CompletedOptions, direct *lean.Direct, etcd *lean.Storage) (*apiserver.Config, error) {
	generic := genericapiserver.NewConfig(legacyscheme.Codecs)
	generic.LoopbackClientConfig = &rest.Config{
		Host: direct.Address("system:anonymous"), BearerToken: rand.Text(), QPS: -1, DisableCompression: true,
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeProtobuf},
	}
	http.DefaultTransport.(*http.Transport).RegisterProtocol(lean.DirectScheme, direct) // which client-go uses where there is no TLS
	client, err := kubernetes.NewForConfig(generic.LoopbackClientConfig)
	if err != nil {
		return nil, err
	}
	caches := informers.NewSharedInformerFactoryWithOptions(client, 10*time.Minute, informers.WithTransform(withoutManagedFields))
	storage, err := applyOptions(o, generic, client, caches)
	if err != nil {
		return nil, err
	}
	builtIn, services, plugins, err := apiserver.CreateKubeAPIServerConfig(o, generic, caches, storage)
	if err != nil {
		return nil, err
	}
	config, plane := &apiserver.Config{Options: o, KubeAPIs: builtIn}, builtIn.ControlPlane
	webhooks := webhook.NewDefaultAuthenticationInfoResolverWrapper(
		plane.ProxyTransport, generic.EgressSelector, generic.LoopbackClientConfig, generic.TracerProvider)
	var errs [2]error
	config.ApiExtensions, errs[0] = controlplaneserver.CreateAPIExtensionsConfig(
		*plane.Generic, caches, plugins, o.CompletedOptions, o.MasterCount, services, webhooks)
	config.Aggregator, errs[1] = controlplaneserver.CreateAggregatorConfig(
		*plane.Generic, o.CompletedOptions, caches, services, plane.ProxyTransport, plane.PeerProxy, plugins)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	front := config.Aggregator.GenericConfig
	front.Authentication.Authenticator = direct.Authenticator(front.Authentication.Authenticator)
	shareStorage(config, etcd)
	return config, nil
}

func withoutManagedFields(object any) (any, error) {
	if accessor, err := meta.Accessor(object); err == nil && accessor.GetManagedFields() != nil {
		accessor.SetManagedFields(nil)
	}
	return object, nil
}

func applyOptions(
	o options.CompletedOptions, generic *genericapiserver.Config, client kubernetes.Interface, caches informers.SharedInformerFactory,
) (*serverstorage.DefaultStorageFactory, error) {
	generic.MergedResourceConfig = kubecontrolplane.DefaultAPIResourceConfigSource()
	generic.AggregatedDiscoveryGroupManager = aggregated.NewResourceManager("apis")
	generic.LongRunningFunc = filters.BasicLongRunningRequestCheck(
		sets.NewString("watch", "proxy"), sets.NewString("attach", "exec", "proxy", "log", "portforward"))
	namer := openapinamer.NewDefinitionNamer(legacyscheme.Scheme, apiextensions.Scheme, aggregatorscheme.Scheme)
	definitions := lean.WithSharedReferences(generatedopenapi.GetOpenAPIDefinitions)
	generic.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(definitions, namer)
	generic.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(definitions, namer)
	generic.OpenAPIConfig.Info.Title, generic.OpenAPIV3Config.Info.Title = "Kubernetes", "Kubernetes"
	if err := errors.Join(
		o.GenericServerRunOptions.ApplyTo(generic),
		o.SecureServing.SecureServingOptions.ApplyTo(&generic.SecureServing),
		o.Features.ApplyTo(generic, client, caches),
		o.APIEnablement.ApplyTo(generic, generic.MergedResourceConfig, legacyscheme.Scheme),
		o.EgressSelector.ApplyTo(generic),
	); err != nil {
		return nil, err
	}

	o.Etcd.StorageConfig.Transport.TracerProvider = generic.TracerProvider
	encodings := kubeapiserver.NewStorageFactoryConfigEffectiveVersion(generic.EffectiveVersion)
	encodings.APIResourceConfig = generic.MergedResourceConfig
	encodings.DefaultResourceEncoding.SetEffectiveVersion(generic.EffectiveVersion)
	storage, err := encodings.Complete(o.Etcd).New()
	if err != nil {
		return nil, err
	}
	storage.StorageConfig.StorageObjectCountTracker = generic.StorageObjectCountTracker

	ctx := wait.ContextForChannel(generic.DrainedNotify())
	generic.Authorization.Authorizer, generic.RuleResolver, _, err = controlplaneserver.BuildAuthorizer(
		ctx, o.CompletedOptions, generic.EgressSelector, generic.APIServerID, caches)
	return storage, errors.Join(err,
		o.Etcd.ApplyWithStorageFactoryTo(storage, generic),
		o.Authentication.ApplyTo(ctx, &generic.Authentication, generic.SecureServing, generic.EgressSelector,
			generic.OpenAPIConfig, generic.OpenAPIV3Config, client, caches, generic.APIServerID),
	)
}

func shareStorage(config *apiserver.Config, storage *lean.Storage) {
	for _, server := range []*genericapiserver.Config{
		config.KubeAPIs.ControlPlane.Generic, &config.ApiExtensions.GenericConfig.Config, &config.Aggregator.GenericConfig.Config,
	} {
		server.RESTOptionsGetter = storage.Behind(server.RESTOptionsGetter)
	}
	custom := &config.ApiExtensions.ExtraConfig
	custom.CRDRESTOptionsGetter = storage.Behind(custom.CRDRESTOptionsGetter)
}
