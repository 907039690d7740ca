// Package metricsapi serves metrics.k8s.io inside the API server, in the place of AKS's metrics server.
// It asks real kubelets when it is asked, and so costs nothing meanwhile. What runs no image follows its script.
package metricsapi

import (
	"context"
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/endpoints/request"
	registry "k8s.io/apiserver/pkg/registry/rest"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/metrics/pkg/apis/metrics"
	"k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Install adds the API to a server. APIService must then be created.
func Install(server *genericapiserver.GenericAPIServer, factory informers.SharedInformerFactory) error {
	client, err := kubernetes.NewForConfig(server.LoopbackClientConfig)
	if err != nil {
		return err
	}
	types := runtime.NewScheme()
	metav1.AddToGroupVersion(types, schema.GroupVersion{Version: "v1"})
	err = errors.Join(metrics.AddToScheme(types), v1beta1.AddToScheme(types), types.SetVersionPriority(v1beta1.SchemeGroupVersion))
	if err != nil {
		return err
	}
	m := &meter{client, factory.Core().V1().Nodes().Lister(), factory.Core().V1().Pods().Lister()}
	group := genericapiserver.NewDefaultAPIGroupInfo(metrics.GroupName, types, metav1.ParameterCodec, serializer.NewCodecFactory(types))
	group.VersionedResourcesStorageMap[v1beta1.SchemeGroupVersion.Version] = map[string]registry.Storage{
		"nodes": newStorage("nodes", &metrics.NodeMetrics{}, &metrics.NodeMetricsList{}, m.ofNodes),
		"pods":  newStorage("pods", &metrics.PodMetrics{}, &metrics.PodMetricsList{}, m.ofPods),
	}
	return server.InstallAPIGroup(&group)
}

// APIService lists the API. It names no Service, so the API answers even while the cluster has no ready node.
func APIService() *apiregistrationv1.APIService {
	version := v1beta1.SchemeGroupVersion
	return &apiregistrationv1.APIService{
		ObjectMeta: metav1.ObjectMeta{Name: version.Version + "." + version.Group},
		Spec: apiregistrationv1.APIServiceSpec{
			Group: version.Group, Version: version.Version, GroupPriorityMinimum: 100, VersionPriority: 100,
		},
	}
}

// ReaderRole gives the API to whoever may view.
func ReaderRole() *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{
			Name: "system:aggregated-metrics-reader", Labels: map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"},
		},
		Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{metrics.GroupName}, Resources: []string{"pods", "nodes"}, Verbs: []string{"get", "list"},
		}},
	}
}

// measure returns the metrics of the chosen objects, in a namespace or in all.
type measure func(ctx context.Context, namespace string, chosen func(metav1.Object) bool) []runtime.Object

// storage serves one resource, which can only be read.
type storage struct {
	registry.TableConvertor
	resource   string
	item, list runtime.Object
	measure    measure
}

func newStorage(resource string, item, list runtime.Object, measure measure) *storage {
	return &storage{registry.NewDefaultTableConvertor(metrics.Resource(resource)), resource, item, list, measure}
}

func (s *storage) New() runtime.Object     { return s.item.DeepCopyObject() }
func (s *storage) NewList() runtime.Object { return s.list.DeepCopyObject() }
func (s *storage) NamespaceScoped() bool   { return s.resource == "pods" }
func (s *storage) GetSingularName() string { return "" }
func (s *storage) Destroy()                {}

func (s *storage) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	found := s.measure(ctx, request.NamespaceValue(ctx), func(object metav1.Object) bool { return object.GetName() == name })
	if len(found) == 0 {
		return nil, apierrors.NewNotFound(metrics.Resource(s.resource), name)
	}
	return found[0], nil
}

func (s *storage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	list := s.NewList()
	return list, meta.SetList(list, s.measure(ctx, request.NamespaceValue(ctx), func(object metav1.Object) bool {
		named := fields.Set{"metadata.name": object.GetName(), "metadata.namespace": object.GetNamespace()}
		return (options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(object.GetLabels()))) &&
			(options.FieldSelector == nil || options.FieldSelector.Matches(named))
	}))
}
