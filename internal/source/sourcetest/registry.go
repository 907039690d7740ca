package sourcetest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Registry is an OCI registry over plain HTTP, for User with Password. Its URL starts with oci://.
type Registry struct {
	*Server
	t testing.TB
}

// NewRegistry starts an empty registry.
func NewRegistry(t testing.TB) *Registry {
	t.Helper()
	server := serve(t, false, withPassword(registry.New(registry.Logger(log.New(io.Discard, "", 0)))))
	server.URL = strings.Replace(server.URL, "http", "oci", 1)
	return &Registry{server, t}
}

// Push stores files as repository:tag, and returns the digest.
func (r *Registry) Push(reference string, files Files) string {
	return r.push(reference, "application/vnd.cncf.flux.content.v1.tar+gzip", Archive(r.t, "", files))
}

// PushChart stores a chart as charts/name:version.
func (r *Registry) PushChart(chart, version string, files Files) {
	r.push("charts/"+chart+":"+version, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", packageChart(r.t, chart, version, files))
}

func (r *Registry) push(reference string, mediaType types.MediaType, archive []byte) string {
	image, err := mutate.Append(empty.Image, mutate.Addendum{Layer: static.NewLayer(archive, mediaType)})
	must(r.t, err)
	tag, err := name.NewTag(strings.TrimPrefix(r.URL, "oci://")+"/"+reference, name.Insecure)
	must(r.t, err)
	must(r.t, remote.Write(tag, image, remote.WithAuth(&authn.Basic{Username: User, Password: Password})))
	digest, err := image.Digest()
	must(r.t, err)
	return digest.String()
}

func packageChart(t testing.TB, chart, version string, files Files) []byte {
	files = maps.Clone(files)
	files["Chart.yaml"] = fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", chart, version)
	return Archive(t, chart+"/", files)
}

// ChartRepository is a Helm repository with an index, open to anyone.
type ChartRepository struct {
	*Server
	t       testing.TB
	mu      sync.Mutex
	entries map[string][]map[string]any
	files   Files
}

// NewChartRepository starts an empty repository.
func NewChartRepository(t testing.TB) *ChartRepository {
	t.Helper()
	c := &ChartRepository{t: t, entries: map[string][]map[string]any{}, files: Files{}}
	c.Server = serve(t, false, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		content, found := c.files[r.URL.Path]
		c.mu.Unlock()
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	return c
}

// Publish adds a version of a chart. The files need no Chart.yaml.
func (c *ChartRepository) Publish(chart, version string, files Files) {
	archive, file := packageChart(c.t, chart, version, files), chart+"-"+version+".tgz"
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[chart] = append(c.entries[chart], map[string]any{
		"name": chart, "version": version, "urls": []string{file}, "digest": fmt.Sprintf("%x", sha256.Sum256(archive)),
	})
	index, err := json.Marshal(map[string]any{"apiVersion": "v1", "entries": c.entries})
	must(c.t, err)
	c.files["/"+file], c.files["/index.yaml"] = string(archive), string(index)
}
