package lean

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	etcd "go.etcd.io/etcd/client/v3/kubernetes"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/apiserver/pkg/storage/feature"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	"k8s.io/client-go/tools/cache"
)

// cached are the resources that change often and have many watchers. Only they get a watch cache, which works each second.
var cached = []string{"pods", "nodes", "replicasets.apps", "deployments.apps", "daemonsets.apps"}

// Storage gives all of an API server's resources one connection to etcd, where the stock server opens one for each.
type Storage struct{ client *clientv3.Client }

// Connect does not wait for the connection.
func Connect(config storagebackend.TransportConfig) (*Storage, error) {
	secure, err := transport.TLSInfo{CertFile: config.CertFile, KeyFile: config.KeyFile,
		TrustedCAFile: config.TrustedCAFile}.ClientConfig()
	if err != nil {
		return nil, err
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: config.ServerList, TLS: secure, Logger: zap.NewNop(),
		DialKeepAliveTime: 30 * time.Second, DialKeepAliveTimeout: 10 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	feature.DefaultFeatureSupportChecker.CheckClient(client.Ctx(), client, storage.RequestWatchProgress)
	return &Storage{client}, nil
}

// Behind returns the stock options, but for how a resource's storage is opened.
func (s *Storage) Behind(stock generic.RESTOptionsGetter) generic.RESTOptionsGetter {
	return options{stock, s}
}

type options struct {
	stock   generic.RESTOptionsGetter
	storage *Storage
}

func (o options) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	settings, err := o.stock.GetRESTOptions(resource, example)
	settings.Decorator = o.storage.open
	return settings, err
}

func (s *Storage) open(
	config *storagebackend.ConfigForResource, prefix string, key func(runtime.Object) (string, error),
	newObject, newList func() runtime.Object, attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
) (storage.Interface, factory.DestroyFunc, error) {
	// Each resource keeps a stream of its own: etcd reports progress to all the watches of one, and only if all are current.
	own := clientv3.NewCtxClient(s.client.Ctx())
	own.KV, own.Lease, own.Watcher = s.client.KV, s.client.Lease, clientv3.NewWatcher(s.client)
	client := &etcd.Client{Client: own}
	client.Kubernetes = client
	transformer, versioner := config.Transformer, storage.APIObjectVersioner{}
	if transformer == nil {
		transformer = identity.NewEncryptCheckTransformer()
	}
	leases := config.LeaseManagerConfig
	leases.MaxObjectCount = 25 // for each event, etcd checks our right on all the others of its lease
	store, err := etcd3.New(client, nil, config.Codec, newObject, newList, config.Prefix, prefix, config.GroupResource,
		transformer, leases, etcd3.NewDefaultDecoder(config.Codec, versioner), versioner)
	if err != nil {
		return nil, nil, err
	}
	closeStore := sync.OnceFunc(func() { store.Close(); _ = own.Watcher.Close() })
	if !slices.Contains(cached, config.GroupResource.String()) {
		return store, closeStore, nil
	}
	memory, err := cacher.NewCacherFromConfig(cacher.Config{
		Storage: prompt{store}, Versioner: versioner, GroupResource: config.GroupResource, EventsHistoryWindow: config.EventsHistoryWindow,
		ResourcePrefix: prefix, KeyFunc: key, NewFunc: newObject, NewListFunc: newList, GetAttrsFunc: attributes,
		IndexerFuncs: triggers, Indexers: indexers, Codec: config.Codec,
	})
	if err != nil {
		return nil, nil, err
	}
	return cacher.NewCacheDelegator(memory, store), closeStore, nil // a built-in resource lasts as long as the process
}

// prompt is storage behind a watch cache. Before a consistent read, the cache learns etcd's revision and waits to hear that
// it has seen all up to that. It would ask only every 100 ms, and the revision moves with each write of any cluster's.
type prompt struct{ storage.Interface }

func (p prompt) GetCurrentResourceVersion(ctx context.Context) (uint64, error) {
	revision, err := p.Interface.GetCurrentResourceVersion(ctx)
	if err == nil {
		_ = p.RequestWatchProgress(ctx) //nolint:staticcheck // the cache asks again, in the same way
	}
	return revision, err
}
