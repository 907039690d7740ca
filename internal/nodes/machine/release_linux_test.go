package machine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
)

func TestReleaseLeavesAFileThatItDidNotWrite(t *testing.T) {
	for _, content := range []string{"notes", "/sys/fs/cgroup/aksle-service", "/sys/fs/cgroup/../../../tmp/aksle-" + uuid.NewString()} {
		dir := t.TempDir()
		list := filepath.Join(dir, cgroupList)
		if err := errors.Join(os.WriteFile(list, []byte(content), 0o600), Release(dir)); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(list); err != nil {
			t.Errorf("with %q: %v", content, err)
		}
	}
}
