package process

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var testJob = Job[map[string]any, map[string]any]{Name: "job", Do: func(
	ctx context.Context, request map[string]any, line net.Conn,
) (map[string]any, error) {
	size, _ := request["size"].(int64)
	held := make([]byte, size)
	defer runtime.KeepAlive(held)
	switch request["do"] {
	case "fail":
		return nil, errors.New("no such chart" + os.Getenv("SERVER_SECRET"))
	case "crash":
		panic("a library's fault")
	case "answer at length":
		return map[string]any{"held": held}, nil
	case "wait":
		_, _ = line.Write([]byte{1})
		<-ctx.Done()
		return nil, errors.New("left in order")
	case "loop":
		_, _ = line.Write([]byte{1})
		time.Sleep(time.Hour)
	}
	return request, nil
}}

// begin returns once the job is at work.
func begin(t *testing.T, request map[string]any) (stop context.CancelFunc, outcome chan error) {
	ctx, stop := context.WithCancel(t.Context())
	working, outcome := make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := testJob.Run(ctx, request, func(line net.Conn) { _, _ = io.ReadFull(line, []byte{0}); close(working) })
		outcome <- err
	}()
	<-working
	return stop, outcome
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestAJobKeepsItsValuesTypes(t *testing.T) {
	request := map[string]any{
		"integer": int64(1_000_000), "float": 1e6, "unset": nil, "not UTF-8": "\xff",
		"file": bytes.Repeat([]byte{0xff}, 1<<20), "list": []any{nil, map[string]any{"a": int64(-1)}},
	}
	got, err := testJob.Run(t.Context(), request, nil)
	if diff := cmp.Diff(request, got); err != nil || diff != "" {
		t.Errorf("error %v; result (-want +got):\n%s", err, diff)
	}
}

func TestAJobSaysWhyItFailed(t *testing.T) {
	t.Setenv("SERVER_SECRET", "inherited")
	for want, request := range map[string]map[string]any{
		"no such chart":                     {"do": "fail"},
		"panic: a library's fault":          {"do": "crash"},
		"larger than the limit of 64 MiB":   {"do": "answer at length", "size": maxJobResult},
		"memory than the limit of 1024 MiB": {"do": "loop", "size": ownJobMemory + sharedJobMemory},
	} {
		_, err := testJob.Run(t.Context(), request, nil)
		wantError(t, err, want)
	}
}

func TestAJobEndsWithItsContext(t *testing.T) {
	for do, want := range map[string]string{"wait": "left in order", "loop": "rendering was ended: context canceled"} {
		stop, outcome := begin(t, map[string]any{"do": do})
		await(t, func() bool { return JobMemory() > 0 })
		stop()
		wantError(t, <-outcome, want)
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(err, syscall.ECHILD) || JobMemory() != 0 {
			t.Errorf("%s: a child is left, or still counted with %d bytes", do, JobMemory())
		}
	}
}

func TestTheLargestJobMakesRoom(t *testing.T) {
	_, larger := begin(t, map[string]any{"do": "wait", "size": ownJobMemory + sharedJobMemory*6/10})
	stop, smaller := begin(t, map[string]any{"do": "wait", "size": ownJobMemory + sharedJobMemory*5/10})
	wantError(t, <-larger, "memory than the limit of 1024 MiB")
	stop()
	wantError(t, <-smaller, "left in order")
}
