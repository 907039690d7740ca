package images

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

// archive holds names, each followed by its content.
func archive(files ...string) []byte {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for pair := range slices.Chunk(files, 2) {
		_ = writer.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))})
		_, _ = writer.Write([]byte(pair[1]))
	}
	_ = writer.Close()
	return buffer.Bytes()
}

func docker(name string) []byte {
	return archive("manifest.json", `[{"Config": "c", "RepoTags": ["`+name+`"]}]`, "c", strings.Repeat(" ", 5000))
}

func accept(string) error { return nil }

func TestBadArchives(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	for cause, content := range map[string][]byte{
		"neither":         nil,
		"unexpected EOF":  []byte("text"),
		"ends within":     docker("app:1")[:3000],
		"lowercase":       docker("App:1"),
		`lacks "c"`:       archive("manifest.json", `[{"Config": "c", "RepoTags": ["app:1"]}]`),
		"read index.json": archive("index.json", "{"),
		"has a name": archive("oci-layout", "{}", "blobs/sha256/0", "",
			"index.json", `{"manifests": [{"digest": "sha256:0", "annotations": {"org.opencontainers.image.ref.name": "latest"}}]}`),
	} {
		if _, err := store.Add(bytes.NewReader(content), accept); !errors.Is(err, ErrArchive) || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got: %v", cause, err)
		}
	}
	if left, _ := os.ReadDir(store.Dir); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
}

func TestArchiveReplacesItsNamesakeOnlyOnceUsed(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	for _, name := range []string{"app:1", "other:1", "docker.io/library/app:1"} {
		if _, err := store.Add(bytes.NewReader(docker(name)), accept); err != nil {
			t.Fatal(err)
		}
	}
	kept := store.Archives()
	if len(kept) != 2 {
		t.Fatalf("archives: %v", kept)
	}
	if newest, _ := os.ReadFile(kept[1]); !bytes.Contains(newest, []byte("docker.io/library/app:1")) {
		t.Error("the last archive is not the newest")
	}
	refusal := errors.New("a node refused it")
	_, err := store.Add(bytes.NewReader(docker("app:1")), func(string) error { return refusal })
	if !errors.Is(err, refusal) || !slices.Equal(store.Archives(), kept) {
		t.Errorf("after %v, the archives are %v", err, store.Archives())
	}
}
