package helm

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/source"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
)

func TestDependenciesAreBuilt(t *testing.T) {
	charts := sourcetest.NewChartRepository(t)
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		charts.Publish("cache", version, sourcetest.Files{})
	}
	manifest := func(name, rest string) []byte {
		return []byte("apiVersion: v2\nname: " + name + "\nversion: 0.1.0\n" + rest)
	}
	cache := "dependencies:\n- {name: cache, repository: " + charts.URL + ", version: "
	for want, own := range map[string]source.Tree{
		"[part-0.1.0]": {chartFile: manifest("web",
			"dependencies: [{name: part, version: 0.x, repository: 'file://../part'}]")},
		"[cache-1.1.0]":            {chartFile: manifest("web", cache+"1.x}")},
		"[cache-1.0.0]":            {chartFile: manifest("web", cache+"1.x}"), "Chart.lock": []byte(cache + "1.0.0}")},
		"[cache-0.1.0]":            {chartFile: manifest("web", cache+"'*'}"), "charts/kept/Chart.yaml": manifest("cache", "")},
		`no version matches "3.x"`: {chartFile: manifest("web", cache+"3.x}")},
		"part has version 0.1.0": {chartFile: manifest("web",
			"dependencies: [{name: part, version: 1.x, repository: 'file://../part'}]")},
		"leads out of the source":   {chartFile: manifest("web", "dependencies: [{name: part, repository: 'file://../../../part'}]")},
		"dependency part: the URL ": {chartFile: manifest("web", "dependencies: [{name: part, repository: '@alias'}]")},
	} {
		builder := Builder{
			Fetcher: source.Fetcher{AllowLoopback: true}, Source: source.Tree{"charts/part/Chart.yaml": manifest("part", "")},
			Repository: func(_ context.Context, url string) (source.HelmRepository, error) {
				return source.HelmRepository{URL: url}, nil
			},
		}
		var got []string
		err := builder.AddDependencies(t.Context(), own, "./charts/web")
		if chart, loadErr := loadChart(own, true); loadErr == nil {
			for _, dependency := range chart.Dependencies() {
				got = append(got, dependency.Name()+"-"+dependency.Metadata.Version)
			}
		}
		if !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("got %v, with error %v; want %s", got, err, want)
		}
	}
}

func TestPostRenderingRefusesWhatFluxDoes(t *testing.T) {
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	for manifests, want := range map[string]string{
		object:                             "origin: web",
		object + "data: {a: x, a: y}\n":    `mapping key "a" already defined`,
		object + "---\n" + object + "\n\n": "ConfigMap a is also in",
	} {
		got, err := Desired{Origin: map[string]string{"origin": "web"}}.postRender(t.Context(), bytes.NewBufferString(manifests))
		if !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("got %v, with error %v; want %s", got, err, want)
		}
	}
}
