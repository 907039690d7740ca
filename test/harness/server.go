// Package harness runs the built binary for tests, and talks to it as users do.
package harness

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/internal/client"
)

var (
	binary  string
	scratch string
	atExit  []func()
)

// Main is a test package's TestMain. It builds the binary unless AKSLE_BINARY names one.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "aksle-test"); err != nil {
		panic(err)
	}
	if binary = os.Getenv("AKSLE_BINARY"); binary == "" {
		binary = filepath.Join(scratch, "aksle")
		if output, err := exec.Command("go", "build", "-o", binary, "github.com/aksle-dev/aksle/cmd/aksle").CombinedOutput(); err != nil {
			panic(fmt.Sprintf("build aksle: %v\n%s", err, output))
		}
	}
	_ = os.Setenv("AKSLE_BINARY", binary)
	confine()
	m.Run()
	for _, do := range atExit {
		do()
	}
	_ = os.RemoveAll(scratch)
}

// confine keeps this process and all that it starts from any real Azure login, and from any host but loopback.
func confine() {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "ARM_") || strings.HasPrefix(name, "AZURE_") || name == "AKSLE_ENDPOINT" || name == "KUBECONFIG" {
			_ = os.Unsetenv(name)
		}
	}
	refuser := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "tests may not reach "+r.Host, http.StatusForbidden)
	}))
	for name, value := range map[string]string{"HTTPS_PROXY": refuser.URL, "HTTP_PROXY": refuser.URL, "NO_PROXY": "localhost,127.0.0.1"} {
		_, _ = os.Setenv(name, value), os.Setenv(strings.ToLower(name), value)
	}
	_ = os.Setenv("AKSLE_DATA_DIR", filepath.Join(scratch, "no-default-folder"))
}

// Binary is the path of the program under test.
func Binary() string { return binary }

// Output collects what a process writes, and may be read meanwhile.
type Output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Server is a running `aksle serve`, and its first client.
type Server struct {
	API
	Dir string
	// Flags are used by Restart.
	Flags []string
	// Log is the output of the latest run.
	Log *Output

	process *exec.Cmd
	exited  chan struct{}
}

// Start runs a server of the test's own, without spares unless the flags say otherwise.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := &Server{Dir: filepath.Join(t.TempDir(), "data"), Flags: flags}
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			t.Logf("the server's output:\n%s", s.Log)
		}
	})
	s.Restart(t)
	return s
}

// Shared returns a function that gives all its callers one server, started on first use.
func Shared(flags ...string) func(testing.TB) *Server {
	var once sync.Once
	s := &Server{Flags: flags}
	return func(t testing.TB) *Server {
		t.Helper()
		once.Do(func() {
			s.Dir, _ = os.MkdirTemp(scratch, "shared")
			atExit = append(atExit, s.Stop)
			s.Restart(t)
		})
		if s.Client == nil {
			t.Fatal("the shared server did not start")
		}
		return s
	}
}

// Restart starts the server, on the address that it had before, if any.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	address := "127.0.0.1:0"
	if s.Client != nil {
		address = strings.TrimPrefix(s.Endpoint, "https://")
	}
	s.Log, s.exited = &Output{}, make(chan struct{})
	s.process = exec.Command(binary,
		append([]string{"serve", "--data-dir", s.Dir, "--listen", address, "--spares", "0", "--memory", "16GiB"}, s.Flags...)...)
	s.process.Stdout, s.process.Stderr, s.process.SysProcAttr = s.Log, s.Log, dieWithTest
	if err := s.process.Start(); err != nil {
		t.Fatal(err)
	}
	go func(process *exec.Cmd, exited chan struct{}) { _ = process.Wait(); close(exited) }(s.process, s.exited)
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.Log.String(), "is ready at"); {
		select {
		case <-s.exited:
			t.Fatalf("the server exited:\n%s", s.Log)
		case <-time.After(5 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			t.Fatalf("the server did not get ready:\n%s", s.Log)
		}
	}
	s.API = Connect(t, Must(client.FromDataDir(s.Dir)))
}

// PID is the server's process id.
func (s *Server) PID() int { return s.process.Process.Pid }

// Stop is Ctrl-C, and waits for the server to exit.
func (s *Server) Stop() { s.signal(syscall.SIGINT) }

// Kill is kill -9.
func (s *Server) Kill() { s.signal(syscall.SIGKILL) }

// ExitCode is that of a server that has been stopped.
func (s *Server) ExitCode() int { return s.process.ProcessState.ExitCode() }

func (s *Server) signal(signal syscall.Signal) {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Signal(signal) // it may have exited
		<-s.exited
	}
}

// Must returns the value of a call that cannot fail in a working test, and panics if it did.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check returns nil. The limit is generous: it is there to end a broken test, not to time one.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still, after two minutes: %v", err)
		}
		time.Sleep(pause)
	}
}
