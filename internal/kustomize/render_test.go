package kustomize

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/source"
)

type files map[string]string

func (f files) artifact() *source.Artifact {
	tree := source.Tree{}
	for name, content := range f {
		tree[name] = []byte(content)
	}
	return &source.Artifact{Files: tree}
}

func (f files) build(t *testing.T, dir string, overlay Overlay) ([]*unstructured.Unstructured, error) {
	result, err := Request{Dir: dir, Overlay: overlay}.buildHere(t.Context(), Files{Source: f.artifact()})
	return result.Objects, err
}

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  key: %s\n", name, value)
}

func summary(objects []*unstructured.Unstructured) []string {
	var lines []string
	for _, o := range objects {
		value, _, _ := unstructured.NestedString(o.Object, "data", "key")
		lines = append(lines, fmt.Sprintf("%s/%s=%s", o.GetNamespace(), o.GetName(), value))
	}
	return lines
}

func TestBuild(t *testing.T) {
	windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
	patch := fluxkustomize.Patch{
		Patch: `[{"op":"replace","path":"/data/key","value":"patched"}]`, Target: &fluxkustomize.Selector{Name: "a"},
	}
	for name, c := range map[string]struct {
		files   files
		overlay Overlay
		want    []string
	}{
		"plain files, at any depth": {
			files: files{"apps/a.yaml": configMap("a", "x") + "---\n" + configMap("b", "y1"),
				"apps/my team/c.yml": configMap("c", "z"), "apps/README.md": "no", "other.yaml": "broken: ["},
			want: []string{"/a=x", "/b=y1", "/c=z"},
		},
		"no manifests": {files: files{"apps/README.md": "no"}},
		"a kustomization with a base beside it": {
			files: files{"apps/kustomization.yaml": "namespace: prod\nresources: [../base]", "apps/unlisted.yaml": configMap("u", "x"),
				"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("a", "x")},
			want: []string{"prod/a=x"},
		},
		"a kustomization below plain files": {
			files: files{"apps/a.yaml": configMap("a", "x"), "apps/sub/kustomization.yaml": "namePrefix: sub-\nresources: [b.yaml]",
				"apps/sub/b.yaml": configMap("b", "x")},
			want: []string{"/a=x", "/sub-b=x"},
		},
		"an overlay": {
			files: files{"apps/a.yaml": configMap("a", "x")}, overlay: Overlay{
				Namespace: "prod", NameSuffix: "-1", Patches: []fluxkustomize.Patch{patch},
			},
			want: []string{"prod/a-1=patched"},
		},
		"a built-in transformer": {
			files: files{
				"apps/kustomization.yaml": "resources: [a.yaml]\ntransformers: [prefix.yaml]", "apps/a.yaml": configMap("a", "x"),
				"apps/prefix.yaml": "apiVersion: builtin\nkind: PrefixTransformer\nmetadata: {name: p}\nprefix: p-\nfieldSpecs: " +
					"[{path: metadata/name}]",
			},
			want: []string{"/p-a=x"},
		},
		"files saved on Windows": {
			files: files{"apps/kustomization.yaml": windows("namespace: prod\nresources:\n- a.yaml\n"),
				"apps/a.yaml": windows(configMap("a", "|\n    x") + "---\n" + configMap("b", "x"))},
			want: []string{"prod/a=x\n", "prod/b=x"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			objects, err := c.files.build(t, "./apps/", c.overlay)
			if diff := cmp.Diff(c.want, summary(objects)); err != nil || diff != "" {
				t.Fatalf("error %v; objects (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestBuildNamesTheFault(t *testing.T) {
	bomb := configMap("a", "x") + "l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 9))
	}
	for want, f := range map[string]files{
		"path apps is not a folder":                     {"other/a.yaml": configMap("a", "x")},
		"apps/b.yaml: MalformedYAMLError: yaml: line 1": {"apps/a.yaml": configMap("a", "x"), "apps/b.yaml": "data: ["},
		"apps/values.yaml: missing Resource metadata":   {"apps/values.yaml": "replicas: 3"},
		"apps/b.yaml: ConfigMap a is also in apps/a":    {"apps/a.yaml": configMap("a", "x"), "apps/b.yaml": configMap("a", "x")},
		"apps/gone.yaml: file does not exist":           {"apps/kustomization.yaml": "resources: [gone.yaml]"},
		`unknown field "resource"`:                      {"apps/kustomization.yaml": "resource: [a.yaml]"},
		"path ../../outside.yaml leads out":             {"apps/kustomization.yaml": "resources: [../../outside.yaml]"},
		"path /absolute leads out": {"apps/kustomization.yaml": "configMapGenerator: [{name: a, " +
			"files: [key=/absolute]}]"},
		"helmCharts is not supported":           {"apps/kustomization.yaml": "helmCharts: [{name: a}]"},
		"apps/schema.json: file does not exist": {"apps/kustomization.yaml": "openapi: {path: schema.json}"},
		"Exec a is a plugin": {"apps/kustomization.yaml": "generators: [p.yaml]",
			"apps/p.yaml": "apiVersion: example.com/v1\nkind: Exec\nmetadata: {name: a}"},
		"sub must be the configuration of a built-in": {"apps/kustomization.yaml": "transformers: [sub]",
			"apps/sub/kustomization.yaml": "resources: []"},
		"apps/a.yaml: YAML aliases expand":             {"apps/a.yaml": bomb},
		"apps/kustomization.yaml: YAML aliases expand": {"apps/kustomization.yaml": fmt.Sprintf("patches: [{patch: %q}]", bomb)},
	} {
		if _, err := f.build(t, "apps", Overlay{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
	if _, err := (files{}).build(t, "../up", Overlay{}); err == nil || !strings.Contains(err.Error(), "leads out") {
		t.Errorf("a path out of the source gave %v", err)
	}
}

func TestKustomizeItselfLoadsNothingRemote(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("kustomize fetched %s", r.URL)
	}))
	defer server.Close()
	for _, field := range []string{
		"resources: [URL]", "bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "resources: ['git::URL']",
		"patches: [{path: URL}]", "patchesJson6902: [{path: URL, target: {name: a}}]", "patchesStrategicMerge: [URL]",
		"replacements: [{path: URL}]",
		"configMapGenerator: [{name: a, files: [key=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]",
		"secretGenerator: [{name: a, env: URL}]",
		"openapi: {path: URL}", "generators: [URL]", "transformers: [URL]", "validators: [URL]",
		"transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, Path: URL}']",
		"transformers: ['{apiVersion: builtin, kind: ReplacementTransformer, metadata: {name: a}, replacements: [{path: URL}]}']",
		"generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [key=URL]}']",
	} {
		kustomization := strings.ReplaceAll(field, "URL", strings.ToUpper(server.URL)+"/owner/repository")
		for _, f := range []files{
			{"kustomization.yaml": kustomization}, {"kustomization.yaml": "resources: [base]", "base/Kustomization": kustomization},
		} {
			if _, err := f.build(t, "", Overlay{}); err == nil || !strings.Contains(err.Error(), "is remote") {
				t.Errorf("%s: %v", field, err)
			}
		}
	}
	for _, name := range []string{
		"git@example.com:owner/repository", "github.com/owner/repository", "ssh://example.com/a/b", "file:///srv/repository",
	} {
		if err := new(sandbox).checkPath(mount, name); err == nil || !strings.Contains(err.Error(), "is remote") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSubstitute(t *testing.T) {
	t.Setenv("FROM_HOST", "leaked")
	optOut := strings.Replace(configMap("c", "${region}"), "metadata:", "metadata:\n  labels: {"+substituteKey+": disabled}", 1)
	objects, err := files{"a.yaml": configMap("a", "${region}-${size:=small}"),
		"b.yaml": configMap("b", "x${FROM_HOST}"), "c.yaml": optOut}.build(t, "", Overlay{})
	if err == nil {
		err = substituteAll(objects, map[string]string{"region": "west"}, false)
	}
	if diff := cmp.Diff([]string{"/a=west-small", "/b=x", "/c=${region}"}, summary(objects)); err != nil || diff != "" {
		t.Fatalf("error %v; objects (-want +got):\n%s", err, diff)
	}
	if err := substituteAll(objects, map[string]string{"not-a-name": ""}, false); err == nil {
		t.Fatal("a bad variable name was accepted")
	}
	for value, refused := range map[string]bool{"${missing}": true, "${missing:=default}": false} {
		request := Request{Variables: map[string]string{"region": "west"}, Strict: true}
		if _, err := request.buildHere(t.Context(),
			Files{Source: files{"a.yaml": configMap("a", value)}.artifact()}); (err != nil) != refused {
			t.Errorf("strictly, %s gives %v", value, err)
		}
	}
}
