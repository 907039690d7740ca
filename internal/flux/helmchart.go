package flux

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/helm"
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
			artifact, err := p.fetcher.Chart(ctx, request, index, spec.Chart, spec.Version, known)
			if err != nil || artifact == known {
				return artifact, err
			}
			// A chart from a mapped folder has not been packaged.
			if err := p.builder(artifact.Files).AddDependencies(ctx, artifact.Files, "."); err != nil {
				return nil, err
			}
			return artifact, helm.MergeValuesFiles(artifact.Files, artifact.Files, spec.ValuesFiles, spec.IgnoreMissingValuesFiles)
		},
	}
}

// chartOfFolder takes a chart from a Git repository or a bucket.
func (p *pass) chartOfFolder(ctx context.Context, spec sourcev1.HelmChartSpec) fetch {
	from, err := p.artifact(ctx, spec.SourceRef.Kind, "", spec.SourceRef.Name)
	if err != nil {
		return fetch{refused: err}
	}
	return fetch{request: spec, run: func(ctx context.Context, known *source.Artifact) (*source.Artifact, error) {
		files, err := p.builder(from.Files).Open(spec.Chart)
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
		if err := p.builder(from.Files).AddDependencies(ctx, files, spec.Chart); err != nil {
			return nil, err
		}
		err = helm.MergeValuesFiles(files, from.Files, spec.ValuesFiles, spec.IgnoreMissingValuesFiles)
		return &source.Artifact{Revision: metadata.Version, Files: files}, err
	}}
}

func (p *pass) builder(from source.Tree) helm.Builder {
	return helm.Builder{Fetcher: p.fetcher, Source: from, Repository: p.repositoryAt}
}

// repositoryAt signs in to a dependency's repository as the namespace's HelmRepository with that URL does, if there is one.
func (p *pass) repositoryAt(ctx context.Context, address string) (source.HelmRepository, error) {
	var all sourcev1.HelmRepositoryList
	if err := p.engine.cluster.List(ctx, &all, client.InNamespace(p.key.namespace)); err != nil {
		return source.HelmRepository{}, err
	}
	for _, repository := range all.Items {
		if strings.TrimSuffix(repository.Spec.URL, "/") == strings.TrimSuffix(address, "/") {
			return p.helmRepository(ctx, repository.Spec)
		}
	}
	return source.HelmRepository{URL: address}, nil
}
