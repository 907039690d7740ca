package resource

import (
	"log/slog"
	"net/http"
	"runtime/debug"

	"github.com/aksle-dev/aksle/internal/arm"
)

// Contain turns a panic in the work on one resource into that resource's failure.
func Contain(id arm.ID, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a fault in Aksle", "id", id, "panic", cause, "stack", string(debug.Stack()))
			err = arm.Errorf(http.StatusInternalServerError, "InternalOperationError",
				"Aksle met a fault of its own in the work on %s. The server's log has the details.", id.Name())
		}
	}()
	return work()
}
