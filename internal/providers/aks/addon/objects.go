package addon

import (
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

// ownerLabel names the batch of an object that Sync made.
const ownerLabel = "aksle.dev/addon"

const definitionKind = "CustomResourceDefinition"

type object = *unstructured.Unstructured

// objectsOf spells out a batch, whose workloads are among its objects.
func objectsOf(name string, parts part.Parts) ([]object, error) {
	objects, err := ssautils.ReadObjects(strings.NewReader(parts.Definitions))
	if err != nil {
		return nil, err
	}
	typed := slices.Clone(parts.Objects)
	for _, namespace := range parts.Namespaces {
		typed = append(typed, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	}
	for _, kinds := range parts.Loose {
		for _, kind := range slices.Concat(kinds.Namespaced, kinds.ClusterWide) {
			typed = append(typed, looseDefinition(kinds, kind))
		}
	}
	for _, one := range typed {
		converted, err := untyped(one)
		if err != nil {
			return nil, err
		}
		objects = append(objects, converted)
	}
	for _, o := range objects {
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{ownerLabel: name, part.ManagedByLabel: "aks", nodes.StandInLabel: "true"}))
		if group, _, _ := unstructured.NestedString(o.Object, "spec", "group"); apihelpers.IsProtectedCommunityGroup(group) {
			o.SetAnnotations(labels.Merge(labels.Set{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a stand-in"}, o.GetAnnotations()))
		}
	}
	return objects, nil
}

func untyped(typed runtime.Object) (object, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	converted := &unstructured.Unstructured{Object: content}
	if converted.GetKind() == "" {
		kinds, _, err := scheme.Scheme.ObjectKinds(typed)
		if err != nil {
			return nil, err
		}
		converted.SetGroupVersionKind(kinds[0])
	}
	return converted, nil
}

// resourceOf knows the plurals of all kinds that add-ons have.
func resourceOf(kind schema.GroupVersionKind) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	if kind.Kind == "Gateway" {
		resource.Resource = "gateways"
	}
	return resource
}

func looseDefinition(kinds part.LooseKinds, kind string) *apiextensionsv1.CustomResourceDefinition {
	plural := resourceOf(schema.GroupVersionKind{Kind: kind}).Resource
	definition := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: definitionKind},
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kinds.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kinds.Group, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Scope: apiextensionsv1.ClusterScoped,
		},
	}
	if slices.Contains(kinds.Namespaced, kind) {
		definition.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	anything := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	for i, version := range kinds.Versions {
		definition.Spec.Versions = append(definition.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: anything},
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
		})
	}
	return definition
}
