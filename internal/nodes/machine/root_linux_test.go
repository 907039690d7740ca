package machine

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestABootFollowsNoLinkOutOfTheDisk(t *testing.T) {
	host, r := t.TempDir(), &root{dir: t.TempDir()}
	kept := filepath.Join(host, "run")
	if err := errors.Join(
		os.WriteFile(kept, []byte("the host's"), 0o600), os.Symlink(kept, r.at("/hosts")), os.Symlink(host, r.at("/var")),
	); err != nil {
		t.Fatal(err)
	}
	r.write("/hosts", "the node's")
	if own, _ := os.ReadFile(r.at("/hosts")); r.err != nil || string(own) != "the node's" {
		t.Errorf("the node's file holds %q: %v", own, r.err)
	}
	r.link("../run", "/var/run")
	if content, _ := os.ReadFile(kept); r.err == nil || string(content) != "the host's" {
		t.Errorf("the host's file holds %q: %v", content, r.err)
	}
}
