package aks

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/robfig/cron/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/process"
)

const (
	// planeMemory is set aside for each awake control plane, or what it is seen to use if that is more.
	planeMemory = 300 << 20
	// serverHeadroom is for the server's own growth between two measurements.
	serverHeadroom = 128 << 20
	// roomWait is how long a cluster waits for others to finish before it cannot wake.
	roomWait = time.Minute
)

var errNoRoom = errors.New("the memory budget is used up")

func (h *host) quotaExceeded() error {
	return arm.Errorf(http.StatusBadRequest, "QuotaExceeded",
		"Another cluster needs %s, and the server's memory budget of %s is taken by clusters that cannot sleep: they have open connections, "+
			"real nodes or running operations. Stop or delete one, or raise --memory.", humanize.IBytes(planeMemory), humanize.IBytes(uint64(h.service.Memory)))
}

// free is what is left of the budget if only the counted slots are awake. The caller holds mu.
func (h *host) free(counted func(*slot) bool) int64 {
	left := h.service.Memory - h.own - serverHeadroom
	for _, s := range h.slots {
		if s.reserved && counted(s) {
			left -= max(s.memory, planeMemory)
		}
	}
	return left
}

func anySlot(*slot) bool { return true }

// working reports whether an operation runs on a cluster or on anything below it.
func working(view *resource.View, cluster *resource.Record) bool {
	for record := range view.Below(cluster.ID, "") {
		if record.Operation != "" {
			return true
		}
	}
	return cluster.Operation != ""
}

// canSleep needs mu.
func (s *slot) canSleep(view *resource.View) bool {
	record := view.Get(s.owner)
	return s.users == 0 && record != nil && !record.Pinned && !working(view, record)
}

// checkRoom refuses a new cluster at once if no other could make room for it.
func (h *host) checkRoom(view *resource.View, newcomer arm.ID) error {
	if h.service.Store.Shared() {
		return nil // which server will run it is decided later, and that one checks
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	left := h.free(func(s *slot) bool { return view.Get(s.owner).Is(ClusterType) && !s.canSleep(view) })
	for _, cluster := range view.List(ClusterType, "") {
		if cluster.State != resource.Creating || cluster.ID.Is(newcomer) {
			continue
		}
		if s := h.slots[clusterOf(cluster).Plane]; s == nil || !s.reserved || !s.owner.Is(cluster.ID) {
			left -= planeMemory // admitted, and about to start
		}
	}
	if left < planeMemory {
		return h.quotaExceeded()
	}
	return nil
}

// reserve sets memory aside for a slot, putting others to sleep if need says so.
func (h *host) reserve(ctx context.Context, s *slot, need need) error {
	for deadline := time.Now().Add(roomWait); ; {
		var victim *slot
		closed := false
		h.locked(func() {
			if closed = h.closing.Err() != nil; closed {
				return
			}
			if s.reserved = h.free(anySlot) >= planeMemory; !s.reserved && need == forWork {
				victim = h.chooseSleeper(planeMemory)
			}
		})
		switch {
		case closed:
			return ErrNotRunning
		case s.reserved:
			return nil
		case need == ifRoom:
			return errNoRoom
		case victim != nil:
			h.sleep(ctx, victim)
		case time.Now().After(deadline):
			return h.quotaExceeded()
		default:
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(50 * time.Millisecond):
			}
		}
	}
}

// chooseSleeper marks the cluster that has been idle longest, unless enough memory is already being freed.
// A spare goes last: it is what makes the next create quick. The caller holds mu.
func (h *host) chooseSleeper(wanted int64) (victim *slot) {
	if h.free(func(s *slot) bool { return !s.evicted }) >= wanted {
		return nil
	}
	view := h.service.Repository.Current()
	idleSince := func(s *slot) time.Time {
		if view.Get(s.owner).Is(spareType) {
			return time.Now()
		}
		return s.lastUsed
	}
	for _, s := range h.slots {
		if s.live != nil && !s.evicted && s.canSleep(view) && (victim == nil || idleSince(s).Before(idleSince(victim))) {
			victim = s
		}
	}
	if victim != nil {
		victim.evicted = true
	}
	return victim
}

// sleep ends a chosen slot's processes, unless it has found a user meanwhile. Its front port stays open.
func (h *host) sleep(ctx context.Context, s *slot) {
	defer h.locked(func() { s.evicted = false })
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	default:
		return
	}
	idle := false
	if h.locked(func() { idle = s.users == 0 && s.live != nil }); !idle {
		return
	}
	h.rememberAlarm(ctx, s)
	h.tearDown(s)
	slog.Info("put to sleep", "id", s.owner)
}

// rememberAlarm stores when a cluster next has work of its own, so that it wakes for that, after a restart too.
func (h *host) rememberAlarm(ctx context.Context, s *slot) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	var alarms []time.Time
	if h.service.WakeEvery != nil {
		if every := h.service.WakeEvery(h.service.Repository.Current(), s.owner); every > 0 {
			alarms = append(alarms, time.Now().Add(every))
		}
	}
	jobs, err := s.live.plane.Client().BatchV1().CronJobs("").List(ctx, metav1.ListOptions{})
	if err != nil {
		alarms = append(alarms, time.Now().Add(time.Minute)) // to look again
	} else {
		for i := range jobs.Items {
			spec := &jobs.Items[i].Spec
			if schedule, err := cron.ParseStandard("TZ=" + ptr.Deref(spec.TimeZone, "Local") + " " + spec.Schedule); err == nil && !ptr.Deref(spec.Suspend, false) {
				alarms = append(alarms, schedule.Next(time.Now()))
			}
		}
	}
	var alarm time.Time
	if alarms = slices.DeleteFunc(alarms, time.Time.IsZero); len(alarms) > 0 {
		alarm = slices.MinFunc(alarms, time.Time.Compare)
	}
	if err := h.service.Repository.Update(ctx, func(tx *resource.Tx) error {
		if record := tx.Get(s.owner); record.Is(ClusterType) && !clusterOf(record).WakeAt.Equal(alarm) {
			resource.EditPrivate(tx.Edit(s.owner), func(state *clusterState) { state.WakeAt = alarm })
		}
		return nil
	}); err != nil {
		slog.Warn("could not store when a cluster must wake", "id", s.owner, "cause", err)
	}
}

// keepBudget measures memory, puts clusters to sleep when they have outgrown the budget, and wakes those that are due.
func (h *host) keepBudget(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		h.measure()
		var victim *slot
		if h.locked(func() { victim = h.chooseSleeper(0) }); victim != nil {
			h.sleep(ctx, victim)
		}
		h.wakeDue(ctx)
	}, time.Second)
}

func (h *host) awake() map[*slot]*instance {
	awake := map[*slot]*instance{}
	h.locked(func() {
		for _, s := range h.slots {
			if s.live != nil {
				awake[s] = s.live
			}
		}
	})
	return awake
}

func (h *host) measure() {
	// All processes share the executable's pages, so those are counted once, with the server.
	own := process.Resident(os.Getpid()) + process.JobMemory()
	h.locked(func() { h.own = own })
	for s, live := range h.awake() {
		var used int64
		for _, pid := range append(live.plane.PIDs(), live.fleet.PIDs()...) {
			used += process.Private(pid)
		}
		h.locked(func() { s.memory = used })
	}
}

// stayAwake is how long a cluster that woke for its own work is kept from sleeping again.
const stayAwake = 15 * time.Second

func (h *host) wakeDue(ctx context.Context) {
	for _, cluster := range h.service.held(h.service.Repository.Current(), ClusterType) {
		state := clusterOf(cluster)
		asleep := false
		h.locked(func() { s := h.slots[state.Plane]; asleep = s != nil && !s.reserved && s.users == 0 })
		if !asleep || state.Stopped || state.WakeAt.IsZero() || time.Now().Before(state.WakeAt) {
			continue
		}
		go func() {
			if _, release, err := h.use(ctx, cluster.ID, forWork); err == nil {
				time.AfterFunc(stayAwake, release)
			}
		}()
	}
}

// Counts says how many of this server's clusters are "awake", "asleep" and "stopped", and how many a "spare" is ready for.
func (s *Service) Counts() map[string]int64 {
	counts, view := map[string]int64{}, s.Repository.Current()
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	for _, record := range s.held(view, ClusterType, spareType) {
		state := clusterOf(record)
		slot := s.host.slots[state.Plane]
		switch live := slot != nil && slot.live != nil; {
		case record.Is(spareType):
			if live && state.Furnished && !record.Deleting {
				counts["spare"]++
			}
		case state.Stopped:
			counts["stopped"]++
		case live:
			counts["awake"]++
		default:
			counts["asleep"]++
		}
	}
	return counts
}
