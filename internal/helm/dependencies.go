package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

// maxDependencies caps what one chart may have fetched.
const maxDependencies = 100

// Builder completes a chart that comes as a folder, as Flux does before it packages one.
type Builder struct {
	Fetcher source.Fetcher
	// Source holds the chart, and those that it names with file://.
	Source source.Tree
	// Repository completes the URL of a dependency's repository, with credentials if there are any.
	Repository func(ctx context.Context, url string) (source.HelmRepository, error)
}

// Open returns the chart at a path of the source, which is a folder or an archive.
func (b Builder) Open(name string) (source.Tree, error) {
	name, err := source.CleanPath(name)
	if err != nil {
		return nil, err
	}
	archive, packaged := b.Source[name]
	if !packaged {
		return Package(b.Source.Sub(name))
	}
	unpacked, err := b.Fetcher.ChartArchive(archive, "")
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", name, err)
	}
	return maps.Clone(unpacked.Files.ChartRoot()), nil
}

// AddDependencies puts those that are missing into the charts folder of the chart that lies at dir.
func (b Builder) AddDependencies(ctx context.Context, chart source.Tree, dir string) error {
	wanted, err := dependenciesOf(chart)
	if err != nil {
		return err
	}
	if len(wanted) > maxDependencies {
		return fmt.Errorf("the chart has %d dependencies; the limit is %d", len(wanted), maxDependencies)
	}
	present, indexes := subchartsOf(chart), map[string]*source.Artifact{}
	for _, dependency := range wanted {
		if dependency == nil || present[dependency.Name] {
			continue
		}
		files, err := b.dependency(ctx, dependency, dir, indexes)
		if err != nil {
			return fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		// Two aliases may want two versions of one chart.
		folder := fmt.Sprintf("charts/%.12x", sha256.Sum256(files[chartFile]))
		for name, data := range files {
			chart[folder+"/"+name] = data
		}
		if err := b.Fetcher.CheckSize(chart); err != nil {
			return err
		}
	}
	return nil
}

func (b Builder) dependency(
	ctx context.Context, d *chartv2.Dependency, dir string, indexes map[string]*source.Artifact,
) (source.Tree, error) {
	if local, isLocal := strings.CutPrefix(d.Repository, "file://"); isLocal || d.Repository == "" {
		return b.localDependency(d, path.Join(dir, cmp.Or(local, "charts/"+d.Name)))
	}
	repository, err := b.Repository(ctx, d.Repository)
	if err != nil {
		return nil, err
	}
	if !repository.IsOCI() && indexes[d.Repository] == nil {
		if indexes[d.Repository], err = b.Fetcher.HelmIndex(ctx, repository, nil); err != nil {
			return nil, err
		}
	}
	artifact, err := b.Fetcher.Chart(ctx, repository, indexes[d.Repository], d.Name, d.Version, nil)
	if err != nil {
		return nil, err
	}
	return artifact.Files, nil
}

func (b Builder) localDependency(d *chartv2.Dependency, name string) (source.Tree, error) {
	files, err := b.Open(name)
	if err != nil {
		return nil, err
	}
	metadata, err := Metadata(files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if _, err := source.Newest([]string{metadata.Version}, cmp.Or(d.Version, "*")); err != nil {
		return nil, fmt.Errorf("%s has version %s: %w", name, metadata.Version, err)
	}
	return files, nil
}

// dependenciesOf prefers a lock file, and knows the files of the first chart format.
func dependenciesOf(chart source.Tree) ([]*chartv2.Dependency, error) {
	for _, name := range []string{"Chart.lock", "requirements.lock", "requirements.yaml", chartFile} {
		if data, found := chart[name]; found {
			var list struct {
				Dependencies []*chartv2.Dependency `json:"dependencies"`
			}
			if err := yaml.Unmarshal(plaintext.Clean(data), &list); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return list.Dependencies, nil
		}
	}
	return nil, nil
}

var packagedSubchart = regexp.MustCompile(`^charts/([^/]+?)(-v?\d+\.\d+[^/]*)?\.tgz$`)

// subchartsOf names the charts that a chart already holds.
func subchartsOf(chart source.Tree) map[string]bool {
	names := map[string]bool{}
	for name, data := range chart {
		if match := packagedSubchart.FindStringSubmatch(name); match != nil {
			names[match[1]] = true
		} else if isManifest, _ := path.Match("charts/*/"+chartFile, name); isManifest {
			if metadata, err := Metadata(source.Tree{chartFile: data}); err == nil {
				names[metadata.Name] = true
			}
		}
	}
	return names
}
