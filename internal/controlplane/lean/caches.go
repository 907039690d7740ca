package lean

import (
	"context"

	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/informers"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
)

// definitionsHook is the only way to the cache of custom resource definitions.
const definitionsHook = "start-apiextensions-informers"

// FillCaches comes before the API server runs. Its start hooks would find their caches empty, and look again after 100 ms.
func FillCaches(ctx context.Context, server *aggregator.APIAggregator, caches informers.SharedInformerFactory) error {
	extensions := server.GenericAPIServer.NextDelegate().NextDelegate().(*genericapiserver.GenericAPIServer)
	for name := range extensions.PostStartHooks() {
		if name != definitionsHook {
			delete(extensions.PostStartHooks(), name)
		}
	}
	delete(server.GenericAPIServer.PostStartHooks(), definitionsHook) // it has copies of all, and none may run twice
	extensions.RunPostStartHooks(ctx)
	server.APIRegistrationInformers.StartWithContext(ctx)
	caches.StartWithContext(ctx)
	if err := caches.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		return err
	}
	return server.APIRegistrationInformers.WaitForCacheSyncWithContext(ctx).AsError()
}
