package harness

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"
)

// Namespace works in one namespace of a cluster by manifests and paths, as a user of kubectl does.
type Namespace struct {
	Kube
	Name string
	// Warnings holds those that the API server has sent.
	Warnings *Output

	t       testing.TB
	dynamic dynamic.Interface
}

// In returns a namespace that exists.
func (k Kube) In(t testing.TB, name string) Namespace {
	n := Namespace{Kube: k, Name: name, Warnings: &Output{}, t: t}
	config := rest.CopyConfig(k.Config)
	config.WarningHandler = rest.NewWarningWriter(n.Warnings, rest.WarningWriterOptions{})
	n.dynamic = dynamic.NewForConfigOrDie(config)
	return n
}

// NewNamespace makes a namespace, and returns it once pods can be made there.
func (k Kube) NewNamespace(t testing.TB) Namespace {
	t.Helper()
	wanted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	n := k.In(t, Must(k.CoreV1().Namespaces().Create(t.Context(), wanted, metav1.CreateOptions{})).Name)
	n.Await("v1/serviceaccounts/default", "{.metadata.name}", "default")
	return n
}

// Apply is TryApply for what must be admitted.
func (n Namespace) Apply(manifests string) {
	n.t.Helper()
	Check(n.t, n.TryApply(manifests))
}

// TryApply applies YAML documents in their order. In them, $NS is the namespace's name.
func (n Namespace) TryApply(manifests string) error {
	text := strings.NewReplacer("$NS", n.Name, "\t", "  ").Replace(manifests)
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		object := &unstructured.Unstructured{}
		if err = cmp.Or(err, yaml.Unmarshal(document, object)); err != nil {
			return err
		}
		options := metav1.ApplyOptions{FieldManager: "test", Force: true}
		if _, err := n.resourceOf(object).Apply(n.t.Context(), object.GetName(), object, options); err != nil {
			return err
		}
	}
}

// resourceOf waits for a kind that has only just been defined.
func (n Namespace) resourceOf(object *unstructured.Unstructured) (api dynamic.ResourceInterface) {
	Eventually(n.t, func() error {
		served, err := n.Discovery().ServerResourcesForGroupVersion(object.GetAPIVersion())
		if err != nil {
			return err
		}
		for _, resource := range served.APIResources {
			if resource.Kind == object.GetKind() && !strings.Contains(resource.Name, "/") {
				all := n.dynamic.Resource(object.GroupVersionKind().GroupVersion().WithResource(resource.Name))
				if api = all; resource.Namespaced {
					api = all.Namespace(cmp.Or(object.GetNamespace(), n.Name))
				}
				return nil
			}
		}
		return fmt.Errorf("the kind %s is not served", object.GetKind())
	})
	return api
}

// locate takes "GROUP/VERSION/RESOURCE/NAME", without a group for the core one. With a leading slash it is in no namespace.
func (n Namespace) locate(path string) (api dynamic.ResourceInterface, name string) {
	path, clusterWide := strings.CutPrefix(strings.ReplaceAll(path, "$NS", n.Name), "/")
	parts := strings.Split(path, "/")
	version := Must(schema.ParseGroupVersion(strings.Join(parts[:len(parts)-2], "/")))
	all := n.dynamic.Resource(version.WithResource(parts[len(parts)-2]))
	if clusterWide {
		return all, parts[len(parts)-1]
	}
	return all.Namespace(n.Name), parts[len(parts)-1]
}

// Read fills a JSONPath template from the object at a path such as "apps/v1/deployments/web", or the list at "v1/pods/".
func (n Namespace) Read(path, template string) (string, error) {
	api, name := n.locate(path)
	var object runtime.Unstructured
	var err error
	if name == "" {
		object, err = api.List(n.t.Context(), metav1.ListOptions{})
	} else {
		object, err = api.Get(n.t.Context(), name, metav1.GetOptions{})
	}
	query := jsonpath.New(path).AllowMissingKeys(true)
	if err = cmp.Or(err, query.Parse(template)); err != nil {
		return "", err
	}
	var text strings.Builder
	err = query.Execute(&text, object.UnstructuredContent())
	return text.String(), err
}

// Await waits until what Read returns holds all the parts, and returns it.
func (n Namespace) Await(path, template string, parts ...string) (text string) {
	n.t.Helper()
	Eventually(n.t, func() (err error) {
		text, err = n.Read(path, template)
		if err == nil && slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
			err = fmt.Errorf("%s gives %q, want %q", path, text, parts)
		}
		return err
	})
	return text
}

// AwaitEvent waits for an event whose reason and message hold all the parts.
func (n Namespace) AwaitEvent(parts ...string) {
	n.t.Helper()
	n.Await("v1/events/", `{range .items[*]}{.reason}: {.message}{"\n"}{end}`, parts...)
}

// Patch sends a merge patch, written as YAML.
func (n Namespace) Patch(path, patch string, subresources ...string) error {
	api, name := n.locate(path)
	_, err := api.Patch(n.t.Context(), name, types.MergePatchType, Must(yaml.YAMLToJSON([]byte(patch))),
		metav1.PatchOptions{}, subresources...)
	return err
}

// Delete asks for an object's deletion.
func (n Namespace) Delete(path string) {
	n.t.Helper()
	api, name := n.locate(path)
	Check(n.t, api.Delete(n.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

// AwaitGone waits until an object is not found.
func (n Namespace) AwaitGone(path string) {
	n.t.Helper()
	Eventually(n.t, func() error {
		if _, err := n.Read(path, ""); !apierrors.IsNotFound(err) {
			return cmp.Or(err, errors.New(path+" is still there"))
		}
		return nil
	})
}

// Define makes a definition that keeps any field and has a status, unless the cluster has one of that name.
func (n Namespace) Define(group, kind, plural, scope string) {
	n.t.Helper()
	if _, err := n.Read("/apiextensions.k8s.io/v1/customresourcedefinitions/"+plural+"."+group, ""); err == nil {
		return
	}
	n.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %[3]s.%[1]s, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: %[1]s, names: {kind: %[2]s, plural: %[3]s}, scope: %[4]s, versions: [{name: v1, served: true, storage: true,
			subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		group, kind, plural, scope))
}
