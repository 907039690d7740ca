package e2e

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/store"
	h "github.com/aksle-dev/aksle/test/harness"
)

func writeFiles(t *testing.T, dir string, names ...string) {
	for _, name := range names {
		h.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		h.Check(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
	}
}

func stillMine(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		h.Equal(t, name, string(content), "mine")
	}
}

// serveRefused runs a server that must not start, behind a prefix such as a shell's limit, and returns what it said.
func serveRefused(t *testing.T, dir string, prefix ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	args := append(prefix, h.Binary(), "serve", "--data-dir", dir, "--listen", "127.0.0.1:0", "--spares", "0")
	return h.RunFailing(t, exec.CommandContext(ctx, args[0], args[1:]...))
}

func TestServeLeavesOthersFilesAlone(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{{"clusters/production/apps.yaml", "ca.pem"}, {"format"}, {".git/HEAD"}} {
		dir := t.TempDir()
		writeFiles(t, dir, names...)
		h.Contains(t, serveRefused(t, dir), "not a data folder", "Nothing was changed")
		stillMine(t, dir, names...)
		h.Equal(t, "what the folder holds", len(h.Must(os.ReadDir(dir))), len(names))
	}

	s := &h.Server{Dir: t.TempDir()}
	t.Cleanup(s.Stop)
	writeFiles(t, s.Dir, "azure/config", "lost+found/a")
	s.Restart(t)
	s.Stop()
	orphan := "clusters/" + uuid.NewString() + "/kube-apiserver.log"
	mine := []string{"clusters/production/apps.yaml", "clusters/notes.txt", "clusters/" + uuid.NewString() + "/apps.yaml"}
	writeFiles(t, s.Dir, append(mine, orphan)...)
	s.Restart(t)
	stillMine(t, s.Dir, mine...)
	_, err := os.Stat(filepath.Join(s.Dir, orphan))
	h.Equal(t, "a deleted cluster's folder is gone", os.IsNotExist(err), true)
}

func TestALowLimitOfOpenFilesIsNamed(t *testing.T) {
	t.Parallel()
	h.Contains(t, serveRefused(t, t.TempDir(), "sh", "-c", `ulimit -n 64 && exec "$@"`, "sh"), "64", "ulimit -n")
}

// overwrite stores values in a stopped server's folder, as no request could.
func overwrite(t *testing.T, s *h.Server, change func(stored map[string][]byte) []store.Entry) {
	key := h.Must(hex.DecodeString(strings.TrimSpace(string(h.Must(os.ReadFile(filepath.Join(s.Dir, "secret.key")))))))
	etcd := h.Must(store.Embed(t.Context(), filepath.Join(s.Dir, "etcd"), key))
	defer etcd.Close()
	lease := h.Must(etcd.Join(t.Context(), store.Entry{Key: "/test", Value: []byte(`{"id": "/test"}`)}, time.Hour))
	defer lease.Release()
	state, stored := h.Must(etcd.Load(t.Context())), map[string][]byte{}
	for _, entry := range state.Entries {
		stored[entry.Key] = entry.Value
	}
	h.Must(etcd.Commit(t.Context(), lease, state.Head, change(stored)))
}

func TestOneBadRecordFailsAlone(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id, garbled := s.Cluster(t), s.LastingGroup(t)
	deep := strings.Repeat(`{"a":`, 62) + "1" + strings.Repeat("}", 62)
	profile := json.RawMessage(`{"serverAppID": "s", "clientAppID": "c", "more": ` + deep + `}`)
	h.RefusedBy(t, s.Try(http.MethodPost, id.Child("resetAADProfile"), "2025-10-02-preview", profile), "request-content")
	s.Stop()

	broken := id + "2"
	overwrite(t, s, func(stored map[string][]byte) []store.Entry {
		return []store.Entry{
			// As the release before stored that request.
			{Key: id.Key(), Value: bytes.Replace(stored[id.Key()], []byte(`"dnsPrefix"`), []byte(`"x":{"y":`+deep+`},"dnsPrefix"`), 1)},
			{Key: garbled.Key(), Value: []byte(`{"id": `)},
			{Key: broken.Key(), Value: fmt.Appendf(nil, `{"id": %q, "type": %q, "private": {"port": "none"}}`, broken, id.Type())},
		}
	})
	s.Restart(t)
	h.Eventually(t, s.Admin(t, id).ListPods)
	s.Edit(t, id.Child("agentPools/system"), func(p arm.Doc) { p.Set("count", 2) })
	h.Equal(t, "the clusters listed", len(s.Get(t, id[:strings.LastIndex(string(id), "/")], h.AKSVersion).Objects("value")), 1)
	for bad, version := range map[arm.ID]string{garbled: h.GroupVersion, broken: h.AKSVersion} {
		h.Contains(t, h.Refused(t, s.Try(http.MethodGet, bad, version, nil), "ResourceUnreadable").Message, "damaged")
		s.Delete(t, bad, version)
		h.Equal(t, "it is gone", client.IsNotFound(s.Try(http.MethodGet, bad, version, nil)), true)
	}
}

func TestABackupGoesThroughLinksAndPipes(t *testing.T) {
	t.Parallel()
	s, dir := shared(t), t.TempDir()
	link, pipe := filepath.Join(dir, "latest"), filepath.Join(dir, "pipe")
	h.Check(t, errors.Join(os.Symlink("first", link), syscall.Mkfifo(pipe, 0o600)))
	s.Aksle(t, "backup", link)
	h.Equal(t, "the link", h.Must(os.Lstat(link)).Mode().Type(), fs.ModeSymlink)
	h.Must(store.VerifyBackup(bytes.NewReader(h.Must(os.ReadFile(filepath.Join(dir, "first")))), nil))

	read := make(chan []byte, 1)
	go func() { read <- h.Must(os.ReadFile(pipe)) }()
	s.Aksle(t, "backup", pipe)
	h.Equal(t, "the pipe", h.Must(os.Lstat(pipe)).Mode().Type(), fs.ModeNamedPipe)
	h.Must(store.VerifyBackup(bytes.NewReader(<-read), nil))
}

func TestEnvFollowsTheOwnersSecret(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	secret := s.Post(t, s.Scope().Child("providers/Aksle.Directory/principals/owner/resetSecret"), "2026-01-01", nil).Text("secret")
	h.Contains(t, h.Run(t, exec.Command(h.Binary(), "env", "--data-dir", s.Dir)), secret)
	h.Run(t, exec.Command(h.Binary(), "cluster", "list", "--data-dir", s.Dir))
}
