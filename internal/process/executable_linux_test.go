package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAJobRunsAfterTheExecutableIsRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "copy")
	if err := exec.Command("cp", fmt.Sprintf("/proc/%d/exe", os.Getpid()), path).Run(); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(path, path)
	command.Args[0] = "homeless"
	if output, err := command.CombinedOutput(); string(output) != "<nil>" {
		t.Errorf("got %q, %v", output, err)
	}
}
