package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	firstRestartDelay = 100 * time.Millisecond
	maxRestartDelay   = 15 * time.Second
	// A child that ran this long did not crash while starting, so it is restarted without delay.
	steadyAfter = 30 * time.Second
)

var errKilled = errors.New("was killed")

// Spec describes a child.
type Spec struct {
	Name  string // argv[0], which selects the component
	Args  []string
	Env   []string   // the child inherits nothing else: the server's environment may hold secrets
	Files []*os.File // descriptors 3 and up
	Log   string     // the file that receives its output
	// Stdout, if set, receives its standard output in the log's place.
	Stdout io.Writer
	// Launch, if set, starts the prepared command, perhaps in other namespaces.
	Launch func(*exec.Cmd) error
}

// Child is a component that is restarted whenever it exits, until Stop.
type Child struct {
	spec    Spec
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	pid     int
	failure error
}

// Start launches a child.
func Start(spec Spec) *Child {
	ctx, stop := context.WithCancel(context.Background())
	c := &Child{spec: spec, stop: stop, stopped: make(chan struct{})}
	go c.supervise(ctx)
	return c
}

func (c *Child) supervise(ctx context.Context) {
	defer close(c.stopped)
	for delay := firstRestartDelay; ; delay = min(2*delay, maxRestartDelay) {
		started := time.Now()
		err := c.run(ctx)
		if ctx.Err() != nil {
			return
		}
		slog.Warn("restarting a component", "cause", err, "log", c.spec.Log)
		if errors.Is(err, errKilled) { // which says nothing against its next start
			err = nil
		}
		c.set(0, err)
		if time.Since(started) > steadyAfter {
			delay = firstRestartDelay
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// command prepares this executable to run as a child.
func command(ctx context.Context, spec Spec, output io.Writer) (*exec.Cmd, error) {
	executable, err := executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, executable, spec.Args...)
	cmd.Args[0] = spec.Name
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, spec.Env...)
	cmd.ExtraFiles = spec.Files
	cmd.Stdout, cmd.Stderr = cmp.Or(spec.Stdout, output), output
	// A group of its own keeps a terminal's Ctrl-C from reaching the child before the server.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = cmd.StdinPipe() // see ExitWithParent
	return cmd, err
}

func (c *Child) run(ctx context.Context) error {
	output, err := openLog(c.spec.Log)
	if err != nil {
		return fmt.Errorf("open the log of %s: %w", c.spec.Name, err)
	}
	defer output.Close()

	// Components keep their state in etcd, so they are killed outright, which takes no time.
	cmd, err := command(ctx, c.spec, output)
	if err != nil {
		return err
	}
	launch := c.spec.Launch
	if launch == nil {
		launch = (*exec.Cmd).Start
	}
	if err := launch(cmd); err != nil {
		return fmt.Errorf("start %s: %w", c.spec.Name, err)
	}
	c.set(cmd.Process.Pid, nil)
	_ = cmd.Wait() // ProcessState says how it ended
	if cmd.ProcessState.Sys().(syscall.WaitStatus).Signaled() {
		return fmt.Errorf("%s %w (%s)", c.spec.Name, errKilled, cmd.ProcessState)
	}
	return fmt.Errorf("%s ended (%s): %s", c.spec.Name, cmd.ProcessState, output.lastWords())
}

func (c *Child) set(pid int, failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pid, c.failure = pid, failure
}

// Failure returns the child's own reason for exiting while it waits to be restarted. It is nil while the child
// runs, and after something else has killed it.
func (c *Child) Failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}

// PID returns the child's process id, or 0 while it is not running.
func (c *Child) PID() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pid
}

// Stop ends the child and waits until it is gone.
func (c *Child) Stop() {
	c.stop()
	<-c.stopped
	c.set(0, nil)
}

// ExitWithParent makes a child exit when its parent is gone, however that ended:
// the parent holds the other end of the child's standard input.
func ExitWithParent() {
	takeName()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
}
