package hosting

import (
	"reflect"
	"time"
)

// state is where a slot is in the picture in doc.go.
type state int

const (
	asleep state = iota
	reserved
	awake
	leaving
)

// slot is a control plane's place on the host, whether it runs or not.
type slot struct {
	plane string
	turn  chan struct{}

	state state
	// spec is the latest that a user brought.
	spec *Spec
	// live is set while there are processes. It changes only under turn, as well as mu.
	live *Instance
	// applied is what the processes have been brought to, on which day of the year, or nil during a change.
	applied    *Spec
	appliedDay int

	callers, workers int
	// need is the greatest of its users'.
	need Need
	// wantedSince is when its users began to wait, and lastUsed when the last one left.
	wantedSince, lastUsed time.Time
	memory                int64
}

func (s *slot) unused() bool { return s.callers == 0 && s.workers == 0 }

// held reports whether the slot may stay awake for ever.
func (s *slot) held() bool { return s.callers > 0 || s.spec.RealNodes && !s.spec.Spare }

// runs reports whether the processes are as spec says. Once a day they are not, so that due certificates are renewed.
func (s *slot) runs(spec *Spec) bool {
	return s.state == awake && s.appliedDay == time.Now().YearDay() && reflect.DeepEqual(s.applied, spec)
}

// Awake reports whether a control plane has processes.
func (h *Host) Awake(plane string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.slots[plane] != nil && h.slots[plane].live != nil
}

func (h *Host) instances() map[*slot]*Instance {
	all := map[*slot]*Instance{}
	h.locked(func() {
		for _, s := range h.slots {
			if s.live != nil {
				all[s] = s.live
			}
		}
	})
	return all
}
