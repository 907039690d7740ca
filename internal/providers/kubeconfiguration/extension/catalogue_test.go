package extension

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readCatalogueOf(t *testing.T, text string) (Catalogue, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"extensions.yaml": text, "password": "open sesame\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return ReadCatalogue(filepath.Join(dir, "extensions.yaml"))
}

func TestCatalogueAsWindowsSavesIt(t *testing.T) {
	catalogue, err := readCatalogueOf(t,
		"\uFEFFextensions:\r\n- type: Microsoft.Dapr\r\n  repository: oci://registry.example\r\n  passwordFile: password\r\n")
	if err != nil {
		t.Fatal(err)
	}
	offer := catalogue.offer("microsoft.dapr")
	if offer.Chart != "dapr" || offer.Namespace != "dapr-system" || offer.train("stable") != "*" ||
		offer.credentials.Password != "open sesame" {
		t.Fatalf("got %+v", offer)
	}
}

func TestCatalogueNamesTheFault(t *testing.T) {
	const good = "{type: a.b, repository: 'https://charts.example'"
	for want, text := range map[string]string{
		`unknown field "repo"`:          "extensions: [{type: a.b, repo: x}]",
		"entry 1 (a.b): repository":     "extensions: [{type: a.b, repository: 'file:///charts'}]",
		"entry 2 (a.b): the type is":    "extensions: [" + good + "}, " + good + "}]",
		"cannot be the built-in":        "extensions: [{type: microsoft.flux}]",
		`"newest" is not a range`:       "extensions: [" + good + ", releaseTrains: {Stable: newest}}]",
		"missing.pem: no such file":     "extensions: [" + good + ", caFile: missing.pem}]",
		"upgradeInterval must be at le": "upgradeInterval: 1ms",
	} {
		if _, err := readCatalogueOf(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
