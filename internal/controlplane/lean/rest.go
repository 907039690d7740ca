package lean

import (
	"net/http"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// A cluster that allocates less than quietBytes in a restInterval is at rest.
	restInterval, quietBytes = time.Second, 1 << 20
	worthReturning           = 8 << 20
)

// Rest makes an idle cluster cheap. It returns the garbage of the last work to the system, and keeps to one processor,
// since each of Kubernetes' timers would otherwise wake a second thread as well.
type Rest struct {
	mu      sync.Mutex
	resting bool
}

// Keep never returns.
func (r *Rest) Keep() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var before, garbage uint64
	for range time.Tick(restInterval) {
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64() - before
		before += allocated
		quiet := allocated < quietBytes
		if !quiet { // what trickles in at rest fits the gaps in the heap, until Go's own collection every two minutes
			garbage += allocated
		} else if garbage > worthReturning {
			returnGarbage()
			garbage = 0
		}
		r.set(quiet)
	}
}

func (r *Rest) set(resting bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case resting == r.resting:
	case resting:
		runtime.GOMAXPROCS(1)
	default:
		runtime.SetDefaultGOMAXPROCS()
	}
	r.resting = resting
}

// Before has a caller from outside the process end the rest at once.
func (r *Rest) Before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Context().Value(callerKey{}) == nil {
			r.set(false)
		}
		next.ServeHTTP(w, request)
	})
}
