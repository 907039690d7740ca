package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/flux/helmspec"
	"github.com/aksle-dev/aksle/internal/helm"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

// desired gathers the chart, values and changes that a HelmRelease asks for.
func (h *helmPass) desired(ctx context.Context) (helm.Desired, error) {
	chart, err := h.chart(ctx)
	if err != nil {
		return helm.Desired{}, because(helmv2.ArtifactFailedReason, err)
	}
	desired := helm.Desired{Chart: chart.Files.ChartRoot(), Origin: helmspec.Origin(h.hr), PostRender: helmspec.PostRender(h.hr)}
	if desired.Values, err = h.values(ctx); err != nil {
		return desired, because("ValuesError", err)
	}
	return desired, nil
}

// chart returns the chart's files, through a HelmChart of its own if the spec has a template.
func (h *helmPass) chart(ctx context.Context) (*source.Artifact, error) {
	hr := h.hr
	if hr.HasChartRef() == hr.HasChartTemplate() {
		return nil, errors.New("exactly one of spec.chart and spec.chartRef must be set")
	}
	if ref := hr.Spec.ChartRef; ref != nil {
		if err := h.deleteChart(ctx); err != nil {
			return nil, err
		}
		return h.artifact(ctx, ref.Kind, ref.Namespace, ref.Name)
	}
	template := hr.Spec.Chart.Spec
	if err := unsupported(map[string]bool{"spec.chart.spec.verify": template.Verify != nil}); err != nil {
		return nil, err
	}
	id, err := h.refer(sourcev1.HelmChartKind, template.SourceRef.Namespace, hr.GetHelmChartName())
	if err != nil {
		return nil, err
	}
	if hr.Status.HelmChart != id.namespace+"/"+id.name {
		if err := h.deleteChart(ctx); err != nil {
			return nil, err
		}
	}
	metadata := cmp.Or(hr.Spec.Chart.ObjectMeta, &helmv2.HelmChartTemplateObjectMeta{})
	applied, err := h.engine.cluster.Put(ctx, &sourcev1.HelmChart{
		ObjectMeta: metav1.ObjectMeta{Namespace: id.namespace, Name: id.name, Labels: metadata.Labels, Annotations: metadata.Annotations},
		Spec: sourcev1.HelmChartSpec{
			Chart: template.Chart, Version: cmp.Or(template.Version, "*"), Interval: hr.Spec.Chart.GetInterval(hr.Spec.Interval),
			SourceRef:         sourcev1.LocalHelmChartSourceReference{Kind: template.SourceRef.Kind, Name: template.SourceRef.Name},
			ReconcileStrategy: template.ReconcileStrategy, ValuesFiles: template.ValuesFiles,
			IgnoreMissingValuesFiles: template.IgnoreMissingValuesFiles,
		},
	})
	if err != nil {
		return nil, err
	}
	hr.Status.HelmChart = id.namespace + "/" + id.name
	if observed, _, _ := unstructured.NestedInt64(applied.Object, "status", "observedGeneration"); observed != applied.GetGeneration() {
		return nil, cmp.Or(h.progress(ctx, "Waiting for "+id.String()), errNotYet)
	}
	// A chart that failed keeps its last content, which is no longer what the spec asks for.
	found, err := h.lookUp(ctx, id)
	if err == nil && !isReady(found) {
		err = fmt.Errorf("%s is not ready: %s", id, readyMessage(found))
	}
	if err != nil {
		return nil, err
	}
	return h.artifact(ctx, id.kind, id.namespace, id.name)
}

// values merges the referenced values in order, then the inline ones, then sets single paths.
func (h *helmPass) values(ctx context.Context) (map[string]any, error) {
	merged := map[string]any{}
	var assignments []func() error
	for _, ref := range h.hr.Spec.ValuesFrom {
		data, err := h.data(ctx, ref.Kind, ref.Name, ref.Optional)
		if err != nil {
			return nil, err
		}
		text, found := data[ref.GetValuesKey()]
		switch {
		case !found && ref.Optional:
		case !found:
			return nil, fmt.Errorf("%s %s has no key %s", ref.Kind, ref.Name, ref.GetValuesKey())
		case ref.TargetPath != "":
			assignments = append(assignments, func() error {
				if !helm.Assign(merged, ref.TargetPath, text) {
					return fmt.Errorf("cannot set %s from %s %s; escape the value's commas and braces", ref.TargetPath, ref.Kind, ref.Name)
				}
				return nil
			})
		default:
			var values map[string]any
			if yaml.Unmarshal(plaintext.Clean([]byte(text)), &values) != nil {
				return nil, fmt.Errorf("key %s of %s %s is not a YAML mapping", ref.GetValuesKey(), ref.Kind, ref.Name)
			}
			if ref.Kind == "Secret" {
				h.secrets.AddAll(values)
			}
			merged = loader.MergeMaps(merged, values)
		}
	}
	merged = loader.MergeMaps(merged, h.hr.GetValues())
	for _, assignment := range assignments {
		if err := assignment(); err != nil {
			return nil, err
		}
	}
	return merged, nil
}
