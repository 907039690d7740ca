package sops

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The files in testdata were encrypted by SOPS 3.13, with keys that guard nothing else.
func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func decrypter(t *testing.T, names ...string) *Decrypter {
	t.Helper()
	secret := map[string]string{"unrelated": "text"}
	for _, name := range names {
		secret[name] = "\uFEFF" + strings.ReplaceAll(read(t, name), "\n", "\r\n")
	}
	keys, err := ParseKeys(secret)
	if err != nil {
		t.Fatal(err)
	}
	return &Decrypter{Keys: keys}
}

const plainSecret = "apiVersion: v1\ndata:\n  pin: MTIzNDU2\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  " +
	"password: open sesame\n"

func TestEachFormatIsDecrypted(t *testing.T) {
	for name, want := range map[string]string{
		"secret.yaml":  plainSecret,
		"pgp.yaml":     plainSecret,
		"values.yaml":  "debug: true\nhosts:\n- a.example\n- name: b.example\nratio: 0.5\nreplicas: 3\n",
		"settings.env": "TOKEN=abc=def\n",
		"note.txt":     "line one\nline two\n",
		"login.json":   `{"user":{"name":"deployer"}}`,
	} {
		for _, content := range []string{read(t, name), strings.ReplaceAll(read(t, name), "\n", "\r\n")} {
			if got, err := decrypter(t, "test.agekey", "test.asc").File(name, []byte(content)); err != nil || string(got) != want {
				t.Errorf("%s is %q, with error %v; want %q", name, got, err, want)
			}
		}
	}
}

func TestAKeyInTheCloudGivesPlaceholders(t *testing.T) {
	inVault := strings.NewReplacer("    age:\n", "    azure_kv:\n", "sops_age_", "sops_azure_kv_")
	for name, want := range map[string]string{
		"secret.yaml":  strings.NewReplacer("MTIzNDU2", "YWtzbGUtcGxhY2Vob2xkZXI=", "open sesame", Placeholder).Replace(plainSecret),
		"values.yaml":  "debug: false\nhosts:\n- aksle-placeholder\n- name: aksle-placeholder\nratio: 0\nreplicas: 0\n",
		"settings.env": "TOKEN=aksle-placeholder\n",
	} {
		d := decrypter(t)
		if got, err := d.File(name, []byte(inVault.Replace(read(t, name)))); err != nil || string(got) != want || d.Placeholders == 0 {
			t.Errorf("%s is %q, with error %v and %d placeholders; want %q", name, got, err, d.Placeholders, want)
		}
	}
}

func TestWhatFluxCouldNotDecryptFails(t *testing.T) {
	secret := read(t, "secret.yaml")
	for _, c := range []struct{ key, content, want string }{
		{"test.agekey", strings.Replace(secret, "type:str", "type:int", 1), "stringData.password is not of its stated type"},
		{"test.asc", secret, "none of the keys"},
		{"test.agekey", strings.Replace(secret, "password:", "renamed:", 1), "stringData.renamed has been changed or moved"},
		{"test.agekey", strings.Replace(secret, "    age:\n", "    age: 3\n    other:\n", 1), "not as SOPS writes it"},
	} {
		if _, err := decrypter(t, c.key).File("a.yaml", []byte(c.content)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got error %v, want one with %q", err, c.want)
		}
	}
	_, err := ParseKeys(map[string]string{"a.agekey": "AGE-SECRET-KEY-hidden"})
	if err == nil || strings.Contains(err.Error(), "hidden") {
		t.Errorf("a broken key gave %v", err)
	}
}
