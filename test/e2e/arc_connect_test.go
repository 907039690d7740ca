package e2e

import (
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestArcConnectInOneStep(t *testing.T) {
	t.Parallel()
	s, target := shared(t), arcTarget(t)
	group := arm.GroupID(s.Subscription, "made-by-connect")
	id, home := h.ArcID(group, "shop"), t.TempDir()
	connect := func(flags ...string) *exec.Cmd {
		command := s.Command(h.Binary(),
			slices.Concat([]string{"connect", "-g", group.Name(), "-n", "shop", "--kubeconfig", target.File(t)}, flags)...)
		command.Env = append(command.Env, "AKSLE_DATA_DIR="+home)
		return command
	}
	h.Contains(t, h.RunFailing(t, connect("--kubeconfig", "missing.yaml")), "read the kubeconfig")
	h.Refused(t, s.Try(http.MethodGet, id, h.ArcVersion, nil), "ResourceGroupNotFound")

	first := h.Background(t, connect())
	first.Await(t, "INFO connected")
	key := s.AwaitArc(t, id, "connectivityStatus", "Connected").Text("agentPublicKeyCertificate")
	files := h.Must(filepath.Glob(filepath.Join(home, "agents/*")))
	h.Equal(t, "keys", len(files), 1)
	h.Equal(t, "the key's mode", h.Must(os.Stat(files[0])).Mode(), fs.FileMode(0o600))
	first.Kill()
	s.AwaitArc(t, id, "connectivityStatus", "Offline")

	h.Check(t, s.Try(http.MethodPatch, id, h.ArcVersion, h.JSON(`{"tags": {"kept": "yes"}}`)))
	again := h.Background(t, connect())
	s.AwaitArc(t, id, "connectivityStatus", "Connected", "agentPublicKeyCertificate", key)

	other := filepath.Join(home, "other.key")
	h.Check(t, os.WriteFile(other, h.OtherKey().PEM, 0o600))
	h.Contains(t, h.RunFailing(t, connect("--key", other)), "registered with another key", "--replace-key")
	h.Background(t, connect("--key", other, "--replace-key"))
	s.AwaitArc(t, id, "connectivityStatus", "Connected", "agentPublicKeyCertificate", h.OtherKey().Encoded())
	again.Await(t, "is not this agent's key")
	h.Equal(t, "the tag", s.Get(t, id, h.ArcVersion).Text("tags.kept"), "yes")
}
