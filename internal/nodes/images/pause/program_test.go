//go:build linux && (amd64 || arm64)

package pause

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTheProgramIgnoresChildrenAndSleeps(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pause")
	program, err := Program()
	if err = errors.Join(err, os.WriteFile(path, program, 0o700)); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), path)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		_, mask, _ := strings.Cut(string(status), "SigIgn:")
		var ignored uint64
		_, _ = fmt.Sscanf(mask, "%x", &ignored)
		if ignored&(1<<(syscall.SIGCHLD-1)) != 0 && bytes.Contains(status, []byte("(sleeping)")) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("its status is:\n%s", status)
		}
	}
}
