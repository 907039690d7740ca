package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

const (
	indexFile      = "index.yaml"
	chartMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// HelmRepository names a chart repository: an index over HTTP, or oci://.
type HelmRepository struct {
	URL string
	// Insecure lets a registry be reached over plain HTTP.
	Insecure bool
	// PassCredentials sends the password also to other hosts that the index names.
	PassCredentials bool
	Credentials     Credentials
}

// IsOCI reports whether the repository is a registry, which has no index.
func (r HelmRepository) IsOCI() bool { return strings.HasPrefix(r.URL, "oci://") }

type chartIndex struct {
	Entries map[string][]struct {
		Version string   `json:"version"`
		Digest  string   `json:"digest"`
		URLs    []string `json:"urls"`
	} `json:"entries"`
}

func (i *chartIndex) versions(chart string) (all []string) {
	for _, entry := range i.Entries[chart] {
		all = append(all, entry.Version)
	}
	return all
}

// ChartVersions lists the versions that a repository has of a chart.
func (f Fetcher) ChartVersions(ctx context.Context, r HelmRepository, chart string) ([]string, error) {
	if !r.IsOCI() {
		index, err := f.HelmIndex(ctx, r, nil)
		if err != nil {
			return nil, err
		}
		return index.index.versions(chart), nil
	}
	o := OCI{URL: strings.TrimSuffix(r.URL, "/") + "/" + chart, Insecure: r.Insecure, Credentials: r.Credentials}
	repository, puller, err := o.open(f.route(o.URL, o.Credentials), nil)
	if err != nil {
		return nil, err
	}
	return o.versions(ctx, puller, repository)
}

func parseIndex(data []byte) (*chartIndex, error) {
	var index chartIndex
	if err := yaml.Unmarshal(plaintext.Clean(data), &index); err != nil || index.Entries == nil {
		// The parser's message would quote a page that the caller may have no other way to read.
		return nil, errors.New(indexFile + " is not the index of a chart repository")
	}
	return &index, nil
}

// HelmIndex fetches a repository's index. An unchanged one costs one conditional request.
func (f Fetcher) HelmIndex(ctx context.Context, r HelmRepository, known *Artifact) (*Artifact, error) {
	if f.route(r.URL, r.Credentials).folder != "" {
		return cmp.Or(known, &Artifact{Revision: "local", index: &chartIndex{}}), nil
	}
	conditions := http.Header{}
	if known != nil && known.etag != "" {
		conditions.Set("If-None-Match", known.etag)
	} else if known != nil && known.lastModified != "" {
		conditions.Set("If-Modified-Since", known.lastModified)
	}
	data, header, err := f.download(ctx, r, indexFile, conditions)
	if err != nil {
		return nil, err
	}
	revision := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	if known != nil && (data == nil || known.Revision == revision) {
		return known, nil
	}
	index, err := parseIndex(data)
	if err != nil {
		return nil, err
	}
	artifact := &Artifact{Revision: revision, Files: Tree{indexFile: data}, index: index, etag: header.Get("ETag")}
	// A time has whole seconds, so one from this second could hide a later change.
	if modified := header.Get("Last-Modified"); modified != header.Get("Date") {
		artifact.lastModified = modified
	}
	return artifact, nil
}

// Chart fetches the newest version of a chart within a range. Its files are
// named from the chart's root. A registry needs no index.
func (f Fetcher) Chart(
	ctx context.Context, r HelmRepository, index *Artifact, chart, versionRange string, known *Artifact,
) (*Artifact, error) {
	versionRange = cmp.Or(versionRange, "*")
	var artifact *Artifact
	var err error
	if local := f.route(strings.TrimSuffix(r.URL, "/")+"/"+chart, r.Credentials); local.folder != "" {
		artifact, err = local.fetchFolder(f.newTree(), func() {}, known)
	} else if r.IsOCI() {
		artifact, err = f.OCI(ctx, OCI{
			URL: strings.TrimSuffix(r.URL, "/") + "/" + chart, SemVer: versionRange,
			MediaType: chartMediaType, Verbatim: true, Insecure: r.Insecure, Credentials: r.Credentials,
		}, known)
	} else {
		artifact, err = f.indexedChart(ctx, r, index, chart, versionRange, known)
	}
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", chart, err)
	}
	if artifact != known {
		artifact.Files = artifact.Files.ChartRoot()
	}
	return artifact, nil
}

func (f Fetcher) indexedChart(
	ctx context.Context, r HelmRepository, index *Artifact, chart, versionRange string, known *Artifact,
) (*Artifact, error) {
	parsed := index.index
	versions := parsed.versions(chart)
	if len(versions) == 0 {
		return nil, errors.New("the repository has no such chart")
	}
	version, err := Newest(versions, versionRange)
	if err != nil {
		return nil, err
	}
	entry := parsed.Entries[chart][slices.Index(versions, version)]
	revision := version + "@sha256:" + entry.Digest
	if known != nil && known.Revision == revision {
		return known, nil
	}
	if len(entry.URLs) == 0 {
		return nil, fmt.Errorf("the index has no URL for version %s", version)
	}
	archive, _, err := f.download(ctx, r, entry.URLs[0], http.Header{})
	if err != nil {
		return nil, err
	}
	if want := strings.TrimPrefix(entry.Digest, "sha256:"); want != "" && want != fmt.Sprintf("%x", sha256.Sum256(archive)) {
		return nil, fmt.Errorf("the archive of version %s does not have the digest that the index gives", version)
	}
	return f.ChartArchive(archive, revision)
}

// ChartArchive unpacks a packaged chart.
func (f Fetcher) ChartArchive(archive []byte, revision string) (*Artifact, error) {
	tree := f.newTree()
	if err := tree.untar(bytes.NewReader(archive)); err != nil {
		return nil, err
	}
	return tree.finish(revision), nil
}

// ChartRoot steps into the folder that a packaged chart is wrapped in.
func (t Tree) ChartRoot() Tree {
	const manifest = "Chart.yaml"
	if _, atRoot := t[manifest]; !atRoot {
		for _, name := range t.Names() {
			if path.Base(name) == manifest && strings.Count(name, "/") == 1 {
				return t.Sub(path.Dir(name))
			}
		}
	}
	return t
}

// download gets an address relative to the repository.
func (f Fetcher) download(ctx context.Context, r HelmRepository, address string, conditions http.Header) ([]byte, http.Header, error) {
	base, err := parseURL(strings.TrimSuffix(r.URL, "/")+"/", "https", "http")
	if err != nil {
		return nil, nil, err
	}
	c := r.Credentials.orUserOf(base)
	target, err := base.Parse(address)
	if err != nil {
		return nil, nil, err
	}
	if target.Host != base.Host && !r.PassCredentials {
		c.Username, c.Password = "", ""
	}
	return f.get(ctx, target, c, base.Scheme == "http", conditions)
}
