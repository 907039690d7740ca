package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/aksle-dev/aksle/internal/client"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestClustersStartAfterTheBinaryIsReplaced(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	binary, data := filepath.Join(dir, "aksle"), filepath.Join(dir, "data")
	h.Run(t, exec.Command("cp", h.Binary(), binary))
	server := h.Background(t, exec.Command(binary, "serve", "--data-dir", data,
		"--listen", "127.0.0.1:0", "--spares", "0", "--memory", "16GiB"))
	server.Await(t, "is ready at")
	h.Check(t, errors.Join(os.Remove(binary), os.WriteFile(binary, []byte("#!/bin/sh\necho another version; exit 1\n"), 0o700)))

	api := h.Connect(t, h.Must(client.FromDataDir(data)))
	id := h.ClusterID(api.LastingGroup(t), "cluster")
	api.Put(t, id, h.AKSVersion, h.ClusterBody())
	api.Admin(t, id).Deploy(t, h.Deployment("web", 1, "10m"))
}
