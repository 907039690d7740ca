// Package cloud does what Azure's controllers do for a cluster: it gives addresses, volumes and snapshots.
package cloud

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/retry"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// Cluster is the clients and caches that the controllers of one cluster share. They are added before Start.
type Cluster struct {
	Client    kubernetes.Interface
	Dynamic   dynamic.Interface
	Informers informers.SharedInformerFactory
	Metadata  metadatainformer.SharedInformerFactory
	Events    record.EventRecorder
}

// Connect makes the clients. Events are sent until ctx ends.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.ContentType, config.WarningHandler = -1, runtime.ContentTypeProtobuf, rest.NoWarnings{}
	client, clientErr := kubernetes.NewForConfig(config)
	untyped, untypedErr := dynamic.NewForConfig(config)
	names, namesErr := metadata.NewForConfig(config)
	if err := errors.Join(clientErr, untypedErr, namesErr); err != nil {
		return nil, err
	}
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcore.EventSinkImpl{Interface: client.CoreV1().Events("")})
	return &Cluster{
		Client: client, Dynamic: untyped, Events: broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "aksle"}),
		Informers: informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTransform(trim)),
		Metadata:  metadatainformer.NewSharedInformerFactoryWithOptions(names, 0, metadatainformer.WithTransform(trim)),
	}, nil
}

// trim drops what is large and never read. An update without managed fields leaves the stored ones alone.
func trim(object any) (any, error) {
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		partial.Annotations = nil
	}
	if whole, ok := object.(metav1.Object); ok {
		whole.SetManagedFields(nil)
	}
	return object, nil
}

// Start fills the caches, and so sets the controllers to work.
func (c *Cluster) Start(ctx context.Context) {
	c.Informers.Start(ctx.Done())
	c.Metadata.Start(ctx.Done())
}

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// whileDefined calls serve, with an informer for each of some custom resources, whenever they have all become defined.
// Its context ends when one of the definitions goes.
func (c *Cluster) whileDefined(
	ctx context.Context, resources []schema.GroupVersionResource, serve func(context.Context, []cache.SharedIndexInformer),
) {
	all := c.Metadata.ForResource(definitions).Informer()
	var stop context.CancelFunc // one goroutine calls an informer's handler
	nodes.OnChange(all, func(metav1.Object) {
		defined := !slices.ContainsFunc(resources, func(r schema.GroupVersionResource) bool {
			_, exists, _ := all.GetStore().GetByKey(r.GroupResource().String()) // a cache cannot fail
			return !exists
		})
		switch {
		case defined && stop == nil:
			var serving context.Context
			serving, stop = context.WithCancel(ctx)
			go c.serveCustom(serving, resources, serve)
		case !defined && stop != nil:
			stop()
			stop = nil
		}
	})
}

func (c *Cluster) serveCustom(
	ctx context.Context, resources []schema.GroupVersionResource, serve func(context.Context, []cache.SharedIndexInformer),
) {
	factory := dynamicinformer.NewDynamicSharedInformerFactory(c.Dynamic, 0)
	var caches []cache.SharedIndexInformer
	for _, resource := range resources {
		// A definition is served a moment after it is made, and an informer that came too early would wait a second.
		soon := wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Steps: 10}
		_ = retry.OnError(soon, apierrors.IsNotFound, func() error {
			_, err := c.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
			return err
		})
		caches = append(caches, factory.ForResource(resource).Informer())
	}
	serve(ctx, caches)
	factory.Start(ctx.Done())
}

// setStatus changes some fields of a custom resource's status, unless they are so already.
func (c *Cluster) setStatus(
	ctx context.Context, resource schema.GroupVersionResource, object *unstructured.Unstructured, fields map[string]any,
) error {
	changed := object.DeepCopy()
	for name, value := range fields {
		if value == nil {
			unstructured.RemoveNestedField(changed.Object, "status", name)
		} else if err := unstructured.SetNestedField(changed.Object, value, "status", name); err != nil {
			return err
		}
	}
	if equality.Semantic.DeepEqual(changed, object) {
		return nil
	}
	_, err := c.Dynamic.Resource(resource).Namespace(object.GetNamespace()).UpdateStatus(ctx, changed, metav1.UpdateOptions{})
	return err
}

// text returns a custom resource's field, or "" if it has none such.
func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}
