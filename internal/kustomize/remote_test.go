package kustomize

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/source"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
)

var local = source.Fetcher{AllowLoopback: true}

func TestRemoteBasesAndFiles(t *testing.T) {
	served := files{"/raw/b.yaml": configMap("b", "file"), "/patch.yaml": configMap("own", "patched"), "/key": "generated"}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if served[r.URL.Path] == "" {
			http.NotFound(w, r)
		}
		_, _ = io.WriteString(w, served[r.URL.Path])
	}))
	defer web.Close()
	base := sourcetest.NewRepository(t, sourcetest.Files{
		"deploy/kustomization.yaml": "resources: [../common/a.yaml, " + web.URL + "/raw/b.yaml]", "common/a.yaml": configMap("a", "tagged"),
		"prying/kustomization.yaml": "resources: [../../../.source/own.yaml]",
	})
	base.Git("tag", "v1")
	base.Commit(sourcetest.Files{"common/a.yaml": configMap("a", "head")})
	url := base.HTTP().URL
	build := func(kustomization string, fetcher source.Fetcher) ([]string, error) {
		own := files{"kustomization.yaml": kustomization, "own.yaml": configMap("own", "x")}
		result, err := Request{}.buildHere(t.Context(), Files{Source: own.artifact(), Fetch: fetcher.Remote})
		return summary(result.Objects), err
	}
	for kustomization, want := range map[string]string{
		"resources: ['" + url + "//deploy?ref=v1']":                                  "[/a=tagged /b=file]",
		"namespace: ns\nbases: [" + url + "/deploy]":                                 "[ns/a=head ns/b=file]",
		"resources: [own.yaml]\npatches: [{path: " + web.URL + "/patch.yaml}]":       "[/own=patched]",
		"resources: [" + web.URL + "/raw/b.yaml, own.yaml]":                          "[/b=file /own=x]",
		"configMapGenerator: [{name: g, files: [" + web.URL + "/key]}]":              "must hold Kubernetes objects",
		"resources: [" + url + "//prying]":                                           "leads out of the source",
		"resources: ['" + url + "//deploy?ref=v2']":                                  `no branch or tag "v2"`,
		"resources: [" + strings.Replace(web.URL, "//", "//me:hidden@", 1) + "/c/d]": "404 Not Found",
	} {
		if got, err := build(kustomization, local); !strings.Contains(fmt.Sprint(got, err), want) ||
			strings.Contains(fmt.Sprint(err), "hidden") {
			t.Errorf("%s gives %v, with error %v; want %s", kustomization, got, err, want)
		}
	}
	fetches := 0
	failing := Files{Source: files{"kustomization.yaml": "resources: [https://a.example/a, https://a.example/b]"}.artifact()}
	failing.Fetch = func(context.Context, string, *source.Artifact) (*source.Artifact, string, error) {
		fetches++
		return nil, "", source.ErrTooLarge
	}
	if _, err := (Request{}).buildHere(t.Context(), failing); err == nil || fetches != 1 {
		t.Errorf("after a fault, there were %d fetches and the error %v", fetches, err)
	}
	if _, err := build("resources: ["+web.URL+"/raw/b.yaml]", source.Fetcher{}); err == nil ||
		!strings.Contains(err.Error(), "is loopback") {
		t.Errorf("the guard gave %v", err)
	}
}

func TestABuildHoldsWhileWhatItReadIsUnchanged(t *testing.T) {
	before := files{"apps/README.md": "", "apps/a.yaml": configMap("a", "x"), "other/b.yaml": configMap("b", "x")}
	request := Request{Dir: "apps"}
	for name, holds := range map[string]bool{"other/b.yaml": true, "apps/README.md": true, "apps/a.yaml": false,
		"apps/new/c.yaml": false} {
		built := &Build{request: request, library: newLibrary(Files{Source: before.artifact()}, nil)}
		if _, err := request.build(t.Context(),
			func(asked []question) []answer { return built.library.answerAll(t.Context(), asked) }); err != nil {
			t.Fatal(err)
		}
		after := maps.Clone(before)
		after[name] = configMap("c", "changed")
		if got := built.Holds(t.Context(), request, Files{Source: after.artifact()}); got != holds {
			t.Errorf("after a change of %s, the build holds: %t", name, got)
		}
	}
}
