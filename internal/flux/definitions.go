package flux

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/kube"
)

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	fieldManager   = "aksle"
)

// isOurs tells our definitions from those of Flux, which may have been applied over them.
func isOurs(definition *apiextensionsv1.CustomResourceDefinition) bool {
	return definition.Labels[managedByLabel] == fieldManager && definition.Labels["app.kubernetes.io/part-of"] == ""
}

// InstallDefinitions makes the cluster serve Flux's kinds. It leaves alone
// definitions that someone else installed.
func InstallDefinitions(ctx context.Context, c *kube.Cluster) error {
	var definitions []*unstructured.Unstructured
	for _, k := range kinds() {
		definition := k.definition()
		var existing apiextensionsv1.CustomResourceDefinition
		err := c.Get(ctx, client.ObjectKeyFromObject(definition), &existing)
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("read definition %s: %w", definition.Name, err)
		}
		if err == nil && !isOurs(&existing) {
			continue
		}
		applied, err := c.Put(ctx, definition)
		if err != nil {
			return err
		}
		definitions = append(definitions, applied)
	}
	return c.AwaitServed(ctx, definitions)
}

// definition derives a kind's resource definition from its Go type.
func (k *kind) definition() *apiextensionsv1.CustomResourceDefinition {
	goType := reflect.TypeOf(k.new()).Elem()
	specField, _ := goType.FieldByName("Spec")
	statusField, _ := goType.FieldByName("Status")
	status := schemaOf(statusField.Type, false)
	// Without this, a new object would pass for ready until it is first reconciled.
	status.Default = &apiextensionsv1.JSON{Raw: []byte(`{"observedGeneration":-1}`)}
	const ready = `.status.conditions[?(@.type=="Ready")]`
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: k.plural + "." + k.version.Group, Labels: map[string]string{managedByLabel: fieldManager}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: k.version.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: k.name, Plural: k.plural, ShortNames: strings.Fields(k.short), Categories: []string{"fluxcd"},
			},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: k.version.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type:       "object",
					Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": schemaOf(specField.Type, true), "status": status},
				}},
				AdditionalPrinterColumns: []apiextensionsv1.CustomResourceColumnDefinition{
					{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
					{Name: "Ready", Type: "string", JSONPath: ready + ".status"},
					{Name: "Status", Type: "string", JSONPath: ready + ".message"},
				},
			}},
		},
	}
}

// schemaOf describes a Go type. If strict, a field without omitempty is required.
func schemaOf(t reflect.Type, strict bool) apiextensionsv1.JSONSchemaProps {
	switch t {
	case reflect.TypeFor[metav1.Duration]():
		return apiextensionsv1.JSONSchemaProps{Type: "string", Pattern: `^(\d+(\.\d+)?(ns|µs|ms|s|m|h))+$`}
	case reflect.TypeFor[metav1.Time]():
		return apiextensionsv1.JSONSchemaProps{Type: "string", Format: "date-time"}
	case reflect.TypeFor[apiextensionsv1.JSON]():
		return apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: new(true)}
	}
	switch t.Kind() { // The rest of Flux's fields are integers.
	case reflect.Pointer:
		return schemaOf(t.Elem(), strict)
	case reflect.String:
		return apiextensionsv1.JSONSchemaProps{Type: "string"}
	case reflect.Bool:
		return apiextensionsv1.JSONSchemaProps{Type: "boolean"}
	case reflect.Slice:
		return apiextensionsv1.JSONSchemaProps{
			Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(schemaOf(t.Elem(), strict))},
		}
	case reflect.Map:
		return apiextensionsv1.JSONSchemaProps{Type: "object",
			AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(schemaOf(t.Elem(), strict))}}
	case reflect.Struct:
		return schemaOfStruct(t, strict)
	}
	return apiextensionsv1.JSONSchemaProps{Type: "integer"}
}

func schemaOfStruct(t reflect.Type, strict bool) apiextensionsv1.JSONSchemaProps {
	schema := apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := schemaOf(field.Type, strict)
		if name == "" {
			maps.Copy(schema.Properties, inner.Properties)
			schema.Required = append(schema.Required, inner.Required...)
			continue
		}
		schema.Properties[name] = inner
		if strict && options == "" {
			schema.Required = append(schema.Required, name)
		}
	}
	return schema
}

// RunsFlux reports whether Flux's own controllers have run in the cluster. The
// lease tells, where a Deployment would not: on simulated nodes that runs nothing.
func RunsFlux(ctx context.Context, c *kube.Cluster) (bool, error) {
	var leases coordinationv1.LeaseList
	err := c.List(ctx, &leases, client.MatchingFields{"metadata.name": "kustomize-controller-leader-election"})
	if err != nil || len(leases.Items) == 0 {
		return false, err
	}
	// A tenant can make a lease, but not the definitions that Flux comes with.
	var definition apiextensionsv1.CustomResourceDefinition
	err = c.Get(ctx, client.ObjectKey{Name: "kustomizations." + kustomizev1.GroupVersion.Group}, &definition)
	return err == nil && !isOurs(&definition), client.IgnoreNotFound(err)
}
