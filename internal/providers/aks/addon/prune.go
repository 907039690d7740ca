package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// prunedKinds are all that add-ons install, as apiVersion and kind. Those of a stage go before those of the next.
var prunedKinds = [][][2]string{
	{
		{"apps/v1", "Deployment"}, {"apps/v1", "DaemonSet"}, {"policy/v1", "PodDisruptionBudget"},
		{"v1", "Service"}, {"v1", "ServiceAccount"}, {"v1", "ConfigMap"},
		{"rbac.authorization.k8s.io/v1", "ClusterRole"}, {"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"},
		{"storage.k8s.io/v1", "StorageClass"}, {"storage.k8s.io/v1", "CSIDriver"}, {"networking.k8s.io/v1", "IngressClass"},
		{"gateway.networking.k8s.io/v1", "GatewayClass"}, {"approuting.kubernetes.azure.com/v1alpha1", "NginxIngressController"},
		{"karpenter.sh/v1", "NodePool"}, {"karpenter.azure.com/v1beta1", "AKSNodeClass"},
	},
	{{"v1", "Namespace"}, {"apiextensions.k8s.io/v1", definitionKind}},
}

func identityOf(o object) string { return o.GetKind() + " " + cache.MetaObjectToName(o).String() }

// prune deletes the objects of all add-ons but the unchanged, apart from those to keep.
func (s syncer) prune(ctx context.Context, unchanged []string, keep []object) error {
	kept := sets.New[string]()
	for _, o := range keep {
		kept.Insert(identityOf(o))
	}
	options := metav1.ListOptions{LabelSelector: fmt.Sprintf("%s, %[1]s notin (%s)", ownerLabel, strings.Join(unchanged, ","))}
	for _, kinds := range prunedKinds {
		if err := nodes.Each(ctx, kinds, func(ctx context.Context, kind [2]string) error {
			found, err := s.client.Resource(resourceOf(schema.FromAPIVersionAndKind(kind[0], kind[1]))).List(ctx, options)
			if err != nil {
				return nodes.IgnoreNotFound(err)
			}
			return nodes.Each(ctx, found.Items, func(ctx context.Context, o unstructured.Unstructured) error {
				// A user's copy of an object has its labels too.
				if kept.Has(identityOf(&o)) || !wroteIt(&o) {
					return nil
				}
				return describe(&o, nodes.IgnoreNotFound(s.remove(ctx, &o)))
			})
		}); err != nil {
			return err
		}
	}
	return nil
}

func wroteIt(o object) bool {
	return slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
}

// remove keeps a definition while there are objects of its kind, which would go with it.
func (s syncer) remove(ctx context.Context, o object) error {
	if o.GetKind() == definitionKind {
		if used, err := s.hasObjects(ctx, o); used || err != nil {
			return err
		}
	}
	err := s.api(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err == nil && o.GetKind() == definitionKind {
		_, err = s.settled(ctx, o)
	}
	return err
}

func (s syncer) hasObjects(ctx context.Context, o object) (bool, error) {
	definition, err := asDefinition(o)
	if err != nil {
		return false, err
	}
	version, _ := apihelpers.GetCRDStorageVersion(definition) // a valid one has one
	resource := schema.GroupVersionResource{Group: definition.Spec.Group, Version: version, Resource: definition.Spec.Names.Plural}
	found, err := s.client.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil && len(found.Items) > 0, err
}
