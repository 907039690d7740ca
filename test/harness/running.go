package harness

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Running is a program that runs beside a test.
type Running struct {
	Process *os.Process
	Log     *Output
	exited  chan struct{}
}

// Background starts a command, and kills it when the test ends.
func Background(t testing.TB, command *exec.Cmd) *Running {
	t.Helper()
	r := &Running{Log: &Output{}, exited: make(chan struct{})}
	command.Stdout, command.Stderr = r.Log, r.Log
	Check(t, command.Start())
	r.Process = command.Process
	go func() { _ = command.Wait(); close(r.exited) }()
	t.Cleanup(func() {
		r.Kill()
		if log := r.Log.String(); t.Failed() {
			t.Logf("the last output of %s:\n%s", command.Args[:min(2, len(command.Args))], log[max(0, len(log)-4000):])
		}
	})
	return r
}

// Kill is kill -9, and waits for the program to exit.
func (r *Running) Kill() {
	_ = r.Process.Kill() // it may have exited
	<-r.exited
}

// Await waits until the program has written the text.
func (r *Running) Await(t testing.TB, text string) {
	t.Helper()
	Eventually(t, func() error {
		select {
		case <-r.exited:
			Contains(t, r.Log.String(), text)
		default:
		}
		if !strings.Contains(r.Log.String(), text) {
			return fmt.Errorf("the output lacks %q", text)
		}
		return nil
	})
}
