package setup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	coordinationv1 "k8s.io/api/coordination/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/kube"
)

//go:embed definitions
var definitionFiles embed.FS

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	partOfLabel    = "app.kubernetes.io/part-of"
	// digestAnnotation says what an object was written from, so that an unchanged one is not written again.
	digestAnnotation = "aksle.dev/digest"
)

// ownLabels are on all that is installed. The flux command finds its parts by them.
func ownLabels() map[string]string {
	return map[string]string{
		managedByLabel: kube.FieldManager, partOfLabel: "flux", "app.kubernetes.io/version": "v" + FluxVersion,
	}
}

func digestOf(content []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(content)) }

var definitions = sync.OnceValues(func() (all []*unstructured.Unstructured, err error) {
	names, err := fs.Glob(definitionFiles, "definitions/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		content, _ := definitionFiles.ReadFile(name) // It is embedded.
		definition, err := ssautils.ReadObject(bytes.NewReader(content))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		definition.SetLabels(ownLabels())
		definition.SetAnnotations(map[string]string{digestAnnotation: digestOf(append(content, FluxVersion...))})
		all = append(all, definition)
	}
	return all, nil
})

func definitionList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	return list
}

// isOurs tells our definitions from those of Flux, which may have been applied over them.
func isOurs(definition metav1.Object) bool {
	return definition.GetLabels()[managedByLabel] == kube.FieldManager &&
		definition.GetAnnotations()["controller-gen.kubebuilder.io/version"] == ""
}

// InstallDefinitions makes the cluster serve Flux's kinds. It leaves alone definitions that someone else installed.
func InstallDefinitions(ctx context.Context, cluster *kube.Cluster) error {
	all, err := definitions()
	if err != nil {
		return err
	}
	existing := definitionList()
	if err := cluster.List(ctx, existing); err != nil {
		return fmt.Errorf("list the resource definitions: %w", err)
	}
	var written []*unstructured.Unstructured
	for _, definition := range all {
		if slices.ContainsFunc(existing.Items, func(have metav1.PartialObjectMetadata) bool {
			return have.Name == definition.GetName() &&
				(!isOurs(&have) || have.Annotations[digestAnnotation] == definition.GetAnnotations()[digestAnnotation])
		}) {
			continue
		}
		applied, err := cluster.Put(ctx, definition)
		if err != nil {
			return err
		}
		written = append(written, applied)
	}
	return cluster.AwaitServed(ctx, written)
}

// RunsFlux reports whether Flux's own controllers have run in the cluster. The
// lease tells, where a Deployment would not: on simulated nodes that runs nothing.
func RunsFlux(ctx context.Context, cluster *kube.Cluster) (bool, error) {
	var leases coordinationv1.LeaseList
	err := cluster.List(ctx, &leases, client.MatchingFields{"metadata.name": KustomizeController + "-leader-election"})
	if err != nil || len(leases.Items) == 0 {
		return false, err
	}
	// A tenant can make a lease, but not the definitions that Flux comes with.
	found := definitionList()
	err = cluster.List(ctx, found, client.MatchingFields{"metadata.name": "kustomizations.kustomize.toolkit.fluxcd.io"})
	return len(found.Items) > 0 && !isOurs(&found.Items[0]), err
}
