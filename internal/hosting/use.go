package hosting

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/nodes"
)

var (
	// ErrNotRunning is returned for a cluster that is stopped or gone, or that another server runs.
	ErrNotRunning = errors.New("the cluster is not running on this server")
	// ErrAsleep is returned where the need was not great enough to wake a cluster.
	ErrAsleep = errors.New("the cluster is asleep")
)

// Need says how far Use goes to wake a cluster.
type Need int

// The needs, from the least.
const (
	IfAwake   Need = iota
	IfRoom         // it wakes only into free memory
	ForAlarm       // it has work of its own: others are put to sleep, but not a moment after their use
	ForWork        // others are put to sleep, and it waits behind their work
	forCaller      // likewise, but it goes first and does not wait for long
)

// Use returns a control plane that runs as Lookup says, and keeps it awake until release.
func (h *Host) Use(ctx context.Context, owner string, need Need) (live *Instance, release func(), err error) {
	spec := h.Lookup(owner)
	if spec == nil {
		return nil, nil, ErrNotRunning
	}
	var s *slot
	h.locked(func() {
		if s = h.slots[spec.Plane]; s == nil {
			s = &slot{plane: spec.Plane, turn: make(chan struct{}, 1)}
			h.slots[spec.Plane] = s
		}
		if s.spec == nil || !spec.Spare { // a spare that has been taken stays taken
			s.spec = spec
		}
		if release = h.enter(s, need); s.runs(spec) {
			live = s.live
		}
	})
	for live == nil && err == nil {
		if err = h.reserve(ctx, s, need); err == nil {
			live, err = h.bringUp(ctx, s, owner)
		}
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return live, release, nil
}

// enter counts a user in, and returns what counts it out. The caller holds mu.
func (h *Host) enter(s *slot, need Need) (release func()) {
	count := &s.workers
	if need == forCaller {
		count = &s.callers
	}
	if s.unused() {
		s.wantedSince, s.need = time.Now(), need
	}
	s.need = max(s.need, need)
	*count++
	return sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		*count--
		s.lastUsed = time.Now()
		if s.unused() && s.state == reserved {
			s.state = asleep
		}
	})
}

// bringUp starts or changes a slot's processes. It returns nothing if the slot has lost its room meanwhile.
func (h *Host) bringUp(ctx context.Context, s *slot, owner string) (*Instance, error) {
	// A start that waits for etcd would keep the turn, and so keep Close from ending its processes.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.closing, cancel)()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	spec := h.Lookup(owner) // it may have changed during the wait
	if spec == nil || spec.Plane != s.plane || h.closing.Err() != nil {
		return nil, ErrNotRunning
	}
	var hasRoom, current bool
	h.locked(func() {
		hasRoom, current = s.state == reserved || s.state == awake, s.runs(spec)
		if s.spec = spec; !current {
			s.applied = nil
		}
	})
	switch {
	case !hasRoom:
		return nil, nil
	case current:
		return s.live, nil
	}
	if s.live == nil {
		select {
		case h.starts <- struct{}{}:
			defer func() { <-h.starts }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if err := h.apply(ctx, s, spec); err != nil {
		if s.live == nil || IsStartFailure(err) {
			h.tearDown(s)
		}
		return nil, err
	}
	h.locked(func() { s.applied, s.appliedDay = spec, time.Now().YearDay() })
	return s.live, nil
}

// IsStartFailure reports whether err is a component's or a node's own reason for not starting.
func IsStartFailure(err error) bool {
	_, component := errors.AsType[controlplane.StartError](err)
	_, node := errors.AsType[nodes.StartError](err)
	return component || node
}
