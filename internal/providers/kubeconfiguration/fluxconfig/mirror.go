package fluxconfig

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/kube"
)

// azureGroup prefixes the labels that Azure gives a configuration's objects.
const azureGroup = "clusterconfig.azure.com"

// fluxConfigKind is the object in which Azure's agent keeps a configuration. Here it only shows it.
var fluxConfigKind = schema.GroupVersionKind{Group: azureGroup, Version: "v1alpha1", Kind: "FluxConfig"}

func fluxConfigOf(record *resource.Record) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(fluxConfigKind)
	object.SetNamespace(accountOf(record).Namespace)
	object.SetName(strings.ToLower(record.ID.Name()))
	return object
}

// addFluxConfig copies only fields that hold no secret.
func (p *plan) addFluxConfig(record *resource.Record) {
	properties, field := record.Body.Object("properties"), sourceFields[record.Body.Text("properties.sourceKind")]
	shown := arm.Doc{}
	for _, name := range []string{"url", "repositoryRef", "bucketName", "containerName", "syncIntervalInSeconds", "timeoutInSeconds"} {
		shown.Set(name, record.Body.Object(field).Get(name))
	}
	spec := arm.Doc{strings.TrimPrefix(field, "properties."): shown}
	for _, name := range []string{"scope", "sourceKind", "suspend", "kustomizations"} {
		spec.Set(name, properties.Get(name))
	}
	object := fluxConfigOf(record)
	object.SetLabels(p.metadata(p.name).Labels)
	var plain map[string]any
	data, _ := json.Marshal(spec)                       // It came from JSON.
	p.err = cmp.Or(p.err, json.Unmarshal(data, &plain)) // Kubernetes' libraries know only the plain types.
	object.Object["spec"] = plain
	p.objects = append(p.objects, object)
}

// showInCluster writes a configuration's state into its FluxConfig.
func showInCluster(ctx context.Context, cluster *kube.Cluster, record *resource.Record, r report) error {
	patch, err := json.Marshal(arm.Doc{"status": arm.Doc{"complianceState": r.state, "errorMessage": r.problem,
		"sourceSyncedCommitId": r.revision}})
	if err != nil {
		return err
	}
	return cluster.Patch(ctx, fluxConfigOf(record), client.RawPatch(types.MergePatchType, patch))
}

// managedSourcePatch gives a HelmRelease that asks for it the configuration's own repository, as Azure does.
func (p *plan) managedSourcePatch() fluxkustomize.Patch {
	return fluxkustomize.Patch{
		Target: &fluxkustomize.Selector{
			Group: helmv2.GroupVersion.Group, Kind: helmv2.HelmReleaseKind, AnnotationSelector: azureGroup + "/use-managed-source=true",
		},
		Patch: fmt.Sprintf(`[{"op": "add", "path": "/spec/chart/spec/sourceRef", "value": {"kind": %q, "namespace": %q, "name": %q}}]`,
			p.sourceKind, p.account.Namespace, p.name),
	}
}
