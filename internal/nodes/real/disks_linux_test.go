package real

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestACopyKeepsModesAndFollowsNoLink(t *testing.T) {
	outside, disks := t.TempDir(), folders{t.TempDir()}
	at := func(path string) string { return filepath.Join(disks.dir, path) }
	if err := errors.Join(
		disks.Make("volume", ""), os.Mkdir(at("volume/data"), 0o750), os.WriteFile(at("volume/data/rows"), []byte("rows"), 0o640),
		os.WriteFile(filepath.Join(outside, "key"), nil, 0o600), os.Symlink(outside, at("volume/out")), os.Symlink(outside, at("planted")),
		syscall.Mkfifo(at("volume/pipe"), 0o600), disks.Make("copy", "volume"), disks.Discard("volume"), disks.Make("copy", "volume"),
	); err != nil {
		t.Fatal(err)
	}
	var got []string
	_ = filepath.Walk(at("copy"), func(_ string, info fs.FileInfo, _ error) error {
		got = append(got, fmt.Sprint(info.Name(), " ", info.Mode()))
		return nil
	})
	if want := []string{"copy drwxrwxrwx", "data drwxr-x---", "rows -rw-r-----", "out Lrwxrwxrwx"}; !slices.Equal(got, want) {
		t.Errorf("the copy holds %q", got)
	}
	if rows, _ := os.ReadFile(at("copy/data/rows")); string(rows) != "rows" {
		t.Errorf("its file holds %q", rows)
	}
	for _, from := range []string{"missing", "planted", "../" + filepath.Base(outside), "."} {
		if err := disks.Make("other", from); err == nil {
			t.Errorf("%s was copied", from)
		}
	}
	if _, err := os.Stat(filepath.Join(outside, "key")); err != nil {
		t.Errorf("a discarded volume took a file outside with it: %v", err)
	}
}
