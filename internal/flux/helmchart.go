package flux

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/helm"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

func reconcileHelmChart(ctx context.Context, p *pass, chart *sourcev1.HelmChart) (time.Duration, error) {
	spec := chart.Spec
	var f fetch
	if spec.SourceRef.Kind == sourcev1.HelmRepositoryKind {
		f = p.chartOfRepository(ctx, spec)
	} else {
		f = p.chartOfFolder(ctx, spec)
	}
	f.interval, f.status, f.failed = spec.Interval.Duration, &chart.Status.Artifact, "ChartPullError"
	f.refused = cmp.Or(unsupported(map[string]bool{"spec.verify": spec.Verify != nil}), f.refused)
	pull := f.run
	f.run = func(ctx context.Context, known *source.Artifact) (*source.Artifact, error) {
		artifact, err := pull(ctx, known)
		if err != nil || artifact == known {
			return artifact, err
		}
		metadata, err := helm.Metadata(artifact.Files)
		if err != nil {
			return nil, fmt.Errorf("chart %s: %w", spec.Chart, err)
		}
		chart.Status.ObservedChartName = metadata.Name
		return artifact, nil
	}
	return p.fetch(ctx, f)
}

func (p *pass) chartOfRepository(ctx context.Context, spec sourcev1.HelmChartSpec) fetch {
	id, err := p.refer(sourcev1.HelmRepositoryKind, "", spec.SourceRef.Name)
	if err != nil {
		return fetch{refused: err}
	}
	found, err := p.lookUp(ctx, id)
	repository, ok := found.(*sourcev1.HelmRepository)
	if err != nil || !ok {
		return fetch{refused: because("SourceUnavailable", err)}
	}
	request, err := p.helmRepository(ctx, repository.Spec)
	index := &source.Artifact{}
	if err == nil && !request.IsOCI() {
		index, err = p.artifact(ctx, id.kind, "", id.name)
	}
	if err != nil {
		return fetch{refused: err}
	}
	return fetch{
		timeout: repository.Spec.Timeout, request: []any{request, spec},
		run: func(ctx context.Context, known *source.Artifact) (*source.Artifact, error) {
			artifact, err := p.engine.options.Fetcher.Chart(ctx, request, index, spec.Chart, spec.Version, known)
			if err != nil || artifact == known {
				return artifact, err
			}
			return artifact, mergeValuesFiles(artifact.Files, artifact.Files, spec)
		},
	}
}

// chartOfFolder takes a chart from a Git repository or a bucket.
func (p *pass) chartOfFolder(ctx context.Context, spec sourcev1.HelmChartSpec) fetch {
	from, err := p.artifact(ctx, spec.SourceRef.Kind, "", spec.SourceRef.Name)
	if err != nil {
		return fetch{refused: err}
	}
	return fetch{request: spec, run: func(_ context.Context, known *source.Artifact) (*source.Artifact, error) {
		files, err := p.chartFiles(from.Files, spec.Chart)
		if err != nil {
			return nil, err
		}
		metadata, err := helm.Metadata(files)
		if err != nil {
			return nil, fmt.Errorf("chart %s: %w", spec.Chart, err)
		}
		// As in Flux, an edit that keeps the version is not picked up unless that is asked for.
		if spec.ReconcileStrategy == sourcev1.ReconcileStrategyRevision {
			base, _, _ := strings.Cut(metadata.Version, "+")
			metadata.Version = fmt.Sprintf("%s+%.12s", base, from.Revision[strings.LastIndex(from.Revision, ":")+1:])
			if files["Chart.yaml"], err = yaml.Marshal(metadata); err != nil {
				return nil, err
			}
		}
		if known != nil && known.Revision == metadata.Version {
			return known, nil
		}
		return &source.Artifact{Revision: metadata.Version, Files: files}, mergeValuesFiles(files, from.Files, spec)
	}}
}

func (p *pass) chartFiles(from source.Tree, name string) (source.Tree, error) {
	name, err := source.CleanPath(name)
	if err != nil {
		return nil, err
	}
	archive, packaged := from[name]
	if !packaged {
		return helm.Package(from.Sub(name))
	}
	unpacked, err := p.engine.options.Fetcher.ChartArchive(archive, "")
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", name, err)
	}
	return maps.Clone(unpacked.Files.ChartRoot()), nil
}

// mergeValuesFiles replaces a chart's default values by the files that the spec lists.
func mergeValuesFiles(chart, from source.Tree, spec sourcev1.HelmChartSpec) (err error) {
	if len(spec.ValuesFiles) == 0 {
		return nil
	}
	merged := map[string]any{}
	for _, name := range spec.ValuesFiles {
		clean, err := source.CleanPath(name)
		if err != nil {
			return err
		}
		data, found := from[clean]
		if !found && !spec.IgnoreMissingValuesFiles {
			return fmt.Errorf("values file %s does not exist", name)
		}
		var values map[string]any
		if err := yaml.Unmarshal(plaintext.Clean(data), &values); err != nil {
			return fmt.Errorf("values file %s: %w", name, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	chart["values.yaml"], err = yaml.Marshal(merged)
	return err
}
