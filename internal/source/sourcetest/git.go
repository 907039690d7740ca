package sourcetest

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sshserver "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Repository is a Git repository on branch main, served by the git program.
type Repository struct {
	Dir string
	t   testing.TB
}

// NewRepository makes a repository with one commit.
func NewRepository(t testing.TB, files Files) *Repository {
	t.Helper()
	r := &Repository{Dir: t.TempDir(), t: t}
	r.Git("init", "--initial-branch=main")
	r.Commit(files)
	return r
}

func (r *Repository) command(ctx context.Context, args ...string) *exec.Cmd {
	// The test chooses the arguments.
	cmd := exec.CommandContext(ctx, "git",
		append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"}, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

// Git runs a command in the repository and returns its output.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()
	out, err := r.command(r.t.Context(), args...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Commit writes files, removes those given as "", and returns the commit's hash.
func (r *Repository) Commit(files Files) string {
	r.t.Helper()
	for name, content := range files {
		file := filepath.Join(r.Dir, name)
		if content == "" {
			must(r.t, os.Remove(file))
			continue
		}
		must(r.t, os.MkdirAll(filepath.Dir(file), 0o750))
		must(r.t, os.WriteFile(file, []byte(content), 0o600))
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=change")
	return r.Head()
}

// Head returns the hash of the current commit.
func (r *Repository) Head() string { return r.Git("rev-parse", "HEAD") }

// ServeHTTP speaks Git's smart protocol, under any path.
func (r *Repository) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	cmd := r.command(req.Context(), "upload-pack", "--stateless-rpc", ".")
	if req.Method == http.MethodGet {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		_, _ = io.WriteString(w, "001e# service=git-upload-pack\n0000")
		cmd = r.command(req.Context(), "upload-pack", "--stateless-rpc", "--advertise-refs", ".")
	}
	cmd.Stdin, cmd.Stdout = req.Body, w
	_ = cmd.Run() // The client sees a failure as a broken stream.
}

// HTTP serves the repository to anyone.
func (r *Repository) HTTP() *Server { return r.named(serve(r.t, false, r)) }

// HTTPS serves the repository under a CA of its own, to User with Password.
func (r *Repository) HTTPS() *Server { return r.named(serve(r.t, true, withPassword(r))) }

func (*Repository) named(s *Server) *Server {
	s.URL += "/repository.git"
	return s
}

// SSHServer serves a repository to the keys that it has been given.
type SSHServer struct {
	URL        string
	KnownHosts []byte
	authorized sync.Map
}

// Authorize admits a public key, given as a line of authorized_keys.
func (s *SSHServer) Authorize(t testing.TB, publicKey string) {
	t.Helper()
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(publicKey))
	must(t, err)
	s.authorized.Store(string(key.Marshal()), true)
}

// NewSSHKey returns a private key in PEM and its public half.
func NewSSHKey(t testing.TB) (private []byte, public string) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return pem.EncodeToMemory(block), string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
}

// SSH serves the repository over SSH.
func (r *Repository) SSH() *SSHServer {
	listener, err := new(net.ListenConfig).Listen(r.t.Context(), "tcp", "127.0.0.1:0")
	must(r.t, err)
	private, public := NewSSHKey(r.t)
	s := &SSHServer{
		URL:        fmt.Sprintf("ssh://git@%s/repository.git", listener.Addr()),
		KnownHosts: []byte(knownhosts.Normalize(listener.Addr().String()) + " " + public),
	}
	server := &sshserver.Server{
		PublicKeyHandler: func(_ sshserver.Context, key sshserver.PublicKey) bool {
			_, ok := s.authorized.Load(string(key.Marshal()))
			return ok
		},
		Handler: func(session sshserver.Session) {
			if session.RawCommand() != "git-upload-pack '/repository.git'" {
				_, _ = io.WriteString(session.Stderr(), "no such repository\n")
				return
			}
			cmd := r.command(session.Context(), "upload-pack", ".")
			cmd.Stdin, cmd.Stdout = session, session
			_ = cmd.Run() // The client sees a failure as a broken stream.
		},
	}
	must(r.t, server.SetOption(sshserver.HostKeyPEM(private)))
	go func() { _ = server.Serve(listener) }()
	r.t.Cleanup(func() { _ = server.Close() })
	return s
}
