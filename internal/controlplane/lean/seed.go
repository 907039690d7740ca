package lean

import (
	"context"
	"path"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
)

// Object is one of Kubernetes' own, in a served version.
type Object interface {
	metav1.Object
	runtime.Object
}

// Seeds are objects by resource. They are not encrypted, so no Secret may be among them.
type Seeds map[schema.GroupResource][]Object

// seedsPerWrite is within etcd's default limit of 128 operations in a transaction.
const seedsPerWrite = 100

// Seed gives a cluster whose storage is empty its first objects in a few writes, where a request for each would take a
// third of its start. It must end before anything reads them: they share revisions, at which no watch could resume.
func (s *Storage) Seed(ctx context.Context, prefix string, factory serverstorage.StorageFactory, seeds func() Seeds) error {
	present, err := s.client.Get(ctx, path.Clean(prefix)+"/", clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err != nil || present.Count > 0 {
		return err
	}
	var puts []clientv3.Op
	for resource, objects := range seeds() {
		config, err := factory.NewConfig(resource, nil)
		if err != nil {
			return err
		}
		for _, object := range objects {
			rest.FillObjectMetaSystemFields(object)
			value, err := runtime.Encode(config.Codec, object)
			if err != nil {
				return err
			}
			key := path.Join(prefix, factory.ResourcePrefix(resource), object.GetNamespace(), object.GetName())
			puts = append(puts, clientv3.OpPut(key, string(value)))
		}
	}
	for chunk := range slices.Chunk(puts, seedsPerWrite) {
		if _, err := s.client.Txn(ctx).Then(chunk...).Commit(); err != nil {
			return err
		}
	}
	return nil
}
