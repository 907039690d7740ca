package kustomize

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestDecryption(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile("../sops/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	encrypted := files{
		"kustomization.yaml": "namespace: shop\nresources: [secret.yaml, a.yaml]\nsecretGenerator: [{name: made, envs: " +
			"[settings.env], files: [note.txt]}]",
		"secret.yaml": read("secret.yaml"), "settings.env": read("settings.env"), "note.txt": read("note.txt"),
		"a.yaml": configMap("a", "x"),
	}
	build := func(keys map[string]string) string {
		result, err := Request{Keys: keys}.buildHere(t.Context(), Files{Source: encrypted.artifact()})
		var lines []string
		for _, o := range result.Objects {
			lines = append(lines, fmt.Sprint(o.GetAnnotations(), o.Object["data"], o.Object["stringData"], o.Object["sops"]))
		}
		return fmt.Sprint(lines, err)
	}
	want := func(got string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("want %q in %s", part, got)
			}
		}
	}
	want(build(map[string]string{"a.agekey": read("test.agekey")}),
		"map[] map[pin:MTIzNDU2] map[password:open sesame] <nil>", "map[] map[TOKEN:YWJjPWRlZg== note.txt:bGluZSBvbmUKbGluZSB0d28K]")
	want(build(nil), "Secret/shop/login is encrypted with SOPS, and the Kustomization has no spec.decryption")
	want(build(map[string]string{}), "settings.env: decrypt it: none of the keys")

	for name, content := range encrypted {
		encrypted[name] = strings.NewReplacer(" age:\n", " azure_kv:\n", "sops_age_",
			"sops_azure_kv_", `"age"`, `"azure_kv"`).Replace(content)
	}
	const marked = "map[" + PlaceholderAnnotation + ":true] "
	want(build(map[string]string{}), marked+"map[pin:", marked+"map[TOKEN:", "map[] map[key:x]")
}
