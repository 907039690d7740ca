package lean

import (
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
)

func TestOnlyACallerFromOutsideEndsTheRest(t *testing.T) {
	runtime.SetDefaultGOMAXPROCS()
	all, rest := runtime.GOMAXPROCS(0), &Rest{}
	rest.set(true)
	call := func(ctx context.Context) int {
		rest.Before(http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		return runtime.GOMAXPROCS(0)
	}
	if got := call(context.WithValue(t.Context(), callerKey{}, "a controller")); got != 1 || !rest.resting {
		t.Errorf("after a controller's request it has %d processors", got)
	}
	if got := call(t.Context()); got != all || rest.resting {
		t.Errorf("after a user's request it has %d processors of %d", got, all)
	}
}
