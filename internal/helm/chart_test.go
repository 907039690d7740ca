package helm

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/aksle-dev/aksle/internal/source"
)

func chartWith(name, content string) source.Tree {
	return source.Tree{chartFile: []byte("apiVersion: v2\nname: web\nversion: 1.0.0\n"), name: []byte(content)}
}

func TestSchemaMayReferOnlyToItself(t *testing.T) {
	for schema, allowed := range map[string]bool{
		`{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"$ref": "#/$defs/a"}}}`: true,
		`{"properties": {"$ref": {"type": "string"}}}`:                                                       true,
		`{"allOf": [{"$ref": "file:///schema.json"}]}`:                                                       false,
		`{"$ref": "other.json"}`:                                                                             false,
		`{"$schema": "https://example.com/schema"}`:                                                          false,
	} {
		subchart := chartWith("charts/sub/values.schema.json", schema)
		subchart["charts/sub/Chart.yaml"] = []byte("apiVersion: v2\nname: sub\nversion: 1.0.0\n")
		for _, chart := range []source.Tree{chartWith("values.schema.json", schema), subchart} {
			if _, err := loadChart(chart, true); (err == nil) != allowed {
				t.Errorf("%s: %v", schema, err)
			}
		}
	}
}

func TestTemplatesAreConfined(t *testing.T) {
	t.Setenv("FROM_HOST", "leaked")
	for template, want := range map[string]string{
		`[{{ getHostByName "localhost" }}]`: "[]",
		`[{{ .Files.Get "../outside" }}]`:   "[]",
		`{{ env "FROM_HOST" }}`:             `function "env" not defined`,
	} {
		chart, err := loadChart(chartWith("templates/a.yaml", template), true)
		if err != nil {
			t.Fatal(err)
		}
		rendered, err := engine.Engine{}.RenderWithContext(t.Context(), chart, common.Values{"Values": map[string]any{}})
		if rendered["web/templates/a.yaml"] != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %q and error %v, want %q", template, rendered, err, want)
		}
	}
}

func TestMissingDependencyIsNamed(t *testing.T) {
	chart := chartWith("values.yaml", "")
	chart[chartFile] = append(chart[chartFile], "dependencies: [{name: redis, version: 1.0.0}]"...)
	if _, err := loadChart(chart, true); err == nil || !strings.Contains(err.Error(), "dependency redis") {
		t.Fatalf("got %v", err)
	}
}

func TestPackageHonoursHelmignore(t *testing.T) {
	chart := chartWith(".helmignore", "*.bak\r\nnotes/\r\n")
	chart["templates/a.yaml.bak"], chart["notes/a.txt"], chart["templates/a.yaml"] = nil, nil, nil
	kept, err := Package(chart)
	if diff := cmp.Diff([]string{".helmignore", chartFile, "templates/a.yaml"}, kept.Names()); err != nil || diff != "" {
		t.Fatalf("error %v; files (-want +got):\n%s", err, diff)
	}
}
