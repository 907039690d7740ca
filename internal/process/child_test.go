package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary play the children, as the real one does.
func TestMain(m *testing.M) {
	switch os.Args[0] {
	case "failing":
		fmt.Println("starting\nthe disk is on fire", os.Getenv("SERVER_SECRET"))
		os.Exit(3)
	case testJob.Name:
		os.Exit(testJob.Main())
	case "homeless": // removes its own file, and then runs a job
		err := os.Remove(os.Args[1])
		if err == nil {
			_, err = testJob.Run(context.Background(), nil, nil)
		}
		fmt.Print(err)
		os.Exit(0)
	case "lasting":
		ExitWithParent()
		time.Sleep(time.Hour)
	}
	m.Run()
}

func await(t *testing.T, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out")
		}
	}
}

func TestAFailureHasTheChildsLastWords(t *testing.T) {
	t.Setenv("SERVER_SECRET", "inherited")
	child := Start(Spec{Name: "failing", Log: filepath.Join(t.TempDir(), "log")})
	defer child.Stop()
	var failure error
	await(t, func() bool { failure = child.Failure(); return failure != nil })
	if got := strings.TrimSpace(failure.Error()); got != "failing ended (exit status 3): the disk is on fire" {
		t.Errorf("got %q", got)
	}
}

func TestAChildIsRestartedUntilStopped(t *testing.T) {
	child := Start(Spec{Name: "lasting", Log: filepath.Join(t.TempDir(), "log")})
	var first, second int
	await(t, func() bool { first = child.PID(); return first != 0 })
	if err := syscall.Kill(first, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	await(t, func() bool { second = child.PID(); return second != 0 && second != first })
	if child.Stop(); syscall.Kill(second, 0) == nil {
		t.Error("the child outlives Stop")
	}
}
