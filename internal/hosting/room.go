package hosting

import (
	"context"
	"fmt"
	"math"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// planeMemory is set aside for each awake control plane, or what it is seen to use if that is more.
	planeMemory = 140 << 20
	// serverHeadroom is for the server's own growth between two measurements.
	serverHeadroom = 128 << 20
	// The server holds both ends of an API server's connections to embedded etcd and to itself, and pipes and logs besides.
	planeFiles, serverFiles = 40, 80
	// MinOpenFiles is the least limit under which a server can run a cluster.
	MinOpenFiles = serverFiles + planeFiles + 1

	// These are how long work, and a caller, wait for connections to close when those take all room.
	workPatience, callerPatience = time.Minute, time.Second
	// alarmCourtesy is how long a cluster must have been unused to make way for another's own work.
	alarmCourtesy = 8 * time.Second
	// callerLimit is how long a caller waits behind others' work. Clients give a handshake ten seconds.
	callerLimit = 7 * time.Second
)

// NoRoomError says why a control plane cannot start.
type NoRoomError struct {
	Reason string
	// Passing is set when the room is taken by work that will end.
	Passing bool
}

func (e *NoRoomError) Error() string { return e.Reason }

// OpenFileLimit is this process's, which Go has raised as far as it may.
func OpenFileLimit() int64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return math.MaxInt32
	}
	return int64(min(limit.Cur, math.MaxInt32))
}

// shortage names the limit that the counted slots and some more would pass, with its remedy, or returns "".
// The caller holds mu.
func (h *Host) shortage(more int64, counted func(*slot) bool) (limit, remedy string) {
	memory, files := h.own+serverHeadroom+more*planeMemory, serverFiles+int64(len(h.slots))+more*planeFiles
	for _, s := range h.slots {
		if s.state != asleep && counted(s) {
			memory, files = memory+max(s.memory, planeMemory), files+planeFiles
		}
	}
	switch {
	case memory > h.Memory:
		return "memory budget of " + humanize.IBytes(uint64(h.Memory)), "--memory"
	case files > h.openFiles:
		return fmt.Sprintf("limit of %d open files", h.openFiles), "ulimit -n"
	}
	return "", ""
}

func (h *Host) fits(more int64, counted func(*slot) bool) bool {
	limit, _ := h.shortage(more, counted)
	return limit == ""
}

func anySlot(*slot) bool { return true }

// lastingShortage says why no waiting would make room for another control plane. The caller holds mu.
func (h *Host) lastingShortage() error {
	limit, remedy := h.shortage(1, (*slot).held)
	if limit == "" {
		return nil
	}
	return &NoRoomError{Reason: fmt.Sprintf("The server's %s leaves no room for another awake cluster, which takes %s, "+
		"beside those that cannot sleep: they have open connections or real nodes. Disconnect from one, stop or delete it, or raise %s.",
		limit, humanize.IBytes(planeMemory), remedy)}
}

// CheckRoom says why a new cluster could not start even after the running work has ended, if it could not.
func (h *Host) CheckRoom() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastingShortage()
}

// reserve returns once a slot has room, for which it puts others to sleep if need says so.
func (h *Host) reserve(ctx context.Context, s *slot, need Need) error {
	patience := map[Need]time.Duration{ForWork: workPatience, forCaller: callerPatience}[need]
	began, hopeful := time.Now(), time.Now()
	for h.closing.Err() == nil {
		var hasRoom bool
		var victim *slot
		var shortage error
		h.locked(func() { hasRoom, victim, shortage = h.seekRoom(s, need) })
		if shortage == nil {
			hopeful = time.Now()
		}
		switch {
		case hasRoom:
			return nil
		case need < ForAlarm:
			return ErrAsleep
		case victim != nil:
			h.sleep(ctx, victim)
			continue
		case shortage != nil && time.Since(hopeful) >= patience:
			return shortage
		case need == forCaller && time.Since(began) > callerLimit:
			return &NoRoomError{Passing: true, Reason: "The cluster is asleep, and the server has no room to wake it " +
				"until work on other clusters has ended. Try again, or raise --memory."}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return ErrNotRunning
}

// seekRoom takes one step for reserve. The caller holds mu.
func (h *Host) seekRoom(s *slot, need Need) (hasRoom bool, victim *slot, shortage error) {
	if s.state != asleep || need == IfAwake {
		return s.state == reserved || s.state == awake, nil, nil
	}
	if h.isNext(s) {
		if h.fits(1, anySlot) {
			s.state = reserved
			return true, nil, nil
		}
		if need == ForAlarm {
			victim = h.chooseSleeper(1, alarmCourtesy)
		} else if need > ForAlarm {
			victim = h.chooseSleeper(1, 0)
		}
	}
	return false, victim, h.lastingShortage()
}

// isNext reports whether the room that there is may go to a slot: the greatest need comes first, and then who has waited longest.
func (h *Host) isNext(s *slot) bool {
	var ahead int64
	for _, other := range h.slots {
		earlier := other.need == s.need && other.wantedSince.Before(s.wantedSince)
		if other.state == asleep && !other.unused() && (other.need > s.need || earlier) {
			ahead++
		}
	}
	return ahead == 0 || h.fits(ahead+1, anySlot)
}
