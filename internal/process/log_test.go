package process

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestOnlyPlainLogsAreRead(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name+".log") }
	if err := errors.Join(
		os.WriteFile(at("own"), []byte("text"), 0o600), os.WriteFile(at("other"), []byte("secret"), 0o600),
		os.Symlink(at("other"), at("link")), syscall.Mkfifo(at("pipe"), 0o600), os.Mkdir(at("folder"), 0o700),
	); err != nil {
		t.Fatal(err)
	}
	logs, err := ReadLogs(dir, "own", "link", "pipe", "folder", "missing")
	if err != nil || !maps.Equal(logs, map[string]string{"own": "text"}) {
		t.Errorf("got %v, %v", logs, err)
	}
}

func TestALogKeepsOneOlderGeneration(t *testing.T) {
	dir := t.TempDir()
	output, err := openLog(filepath.Join(dir, "child.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	for _, text := range []string{strings.Repeat("a", maxLogSize+1), strings.Repeat("b", maxLogSize+1), "last"} {
		_, _ = output.Write([]byte(text))
	}
	files, _ := os.ReadDir(dir)
	if logs, _ := ReadLogs(dir, "child"); len(files) != 2 || logs["child"] != "last" {
		t.Errorf("the files are %v, and the log holds %.20q", files, logs["child"])
	}
}
