package process

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Guarded turns a panic into an error, so that input which trips a library fails its own work and not the server.
// It covers one goroutine: each that the work starts needs its own.
func Guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("recovered from a panic", "stack", string(debug.Stack())) // The cause may quote a secret.
			err = fmt.Errorf("the work crashed: %v", cause)
		}
	}()
	return work()
}
