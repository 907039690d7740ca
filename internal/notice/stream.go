package notice

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
	"time"
)

// quietFor is how long a child keeps from repeating a notice. Each one that it sends is a write to the store.
const quietFor = time.Minute

// To returns a child's sink, which writes lines for From. It leaves out what it has said within the last minute.
func To(w io.Writer) Sink {
	var mu sync.Mutex
	said, since := map[Notice]bool{}, time.Now()
	return func(n Notice) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(since) > quietFor {
			said, since = map[Notice]bool{}, time.Now()
		}
		if !said[n] {
			said[n] = true
			_ = json.NewEncoder(w).Encode(n) // without its parent, the child is about to exit
		}
	}
}

// From returns the writer that passes a child's notices on to a sink, which may be nil.
func From(sink Sink) io.Writer { return &reader{sink: sink} }

type reader struct {
	sink    Sink
	pending []byte
}

func (r *reader) Write(p []byte) (int, error) {
	r.pending = append(r.pending, p...)
	for {
		line, rest, whole := bytes.Cut(r.pending, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		r.pending = rest
		var n Notice
		if json.Unmarshal(line, &n) == nil && n.Kind != "" && r.sink != nil {
			r.sink(n)
		}
	}
}
