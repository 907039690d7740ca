package aks

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/process"
	"github.com/aksle-dev/aksle/internal/store"
)

// ErrNotRunning is returned for a cluster that is stopped or gone, or that another server runs.
var ErrNotRunning = errors.New("the cluster is not running on this server")

// host runs this server's control planes, within its memory budget.
type host struct {
	// closing ends when the server stops or loses its lease.
	closing    context.Context
	beginClose context.CancelFunc
	service    *Service
	// starts bounds the control planes that start at once. More would only all finish later.
	starts chan struct{}

	mu    sync.Mutex
	slots map[string]*slot // by plane
	own   int64            // the server's own memory
}

// slot is a control plane's place on the host, whether it is awake or not.
type slot struct {
	plane string
	// turn is held to start, change or stop the processes.
	turn chan struct{}

	// The rest is guarded by host.mu.
	owner    arm.ID // the cluster or spare
	live     *instance
	applied  version
	users    int
	lastUsed time.Time
	// reserved counts the slot against the budget from before its start until its processes are gone.
	reserved bool
	// evicted is set from when the slot is chosen to sleep until it does.
	evicted bool
	memory  int64
}

// version is the state of a record that a control plane has been brought to.
type version struct {
	uid        string
	generation int64
	day        int   // so that due certificates are noticed
	retiredKey int64 // and the end of a retired key
}

func versionOf(record *resource.Record) version {
	now := time.Now()
	return version{record.UID, record.Generation, now.YearDay(), clusterOf(record).Boot.Keys.At(now).Retired.Until}
}

// instance is an awake control plane with its nodes.
type instance struct {
	plane *controlplane.Plane
	fleet nodes.Fleet
	// connected says that the fleet knows of the control plane's latest start.
	connected bool
	// companions run beside a cluster, until endCompanions.
	companions    sync.WaitGroup
	endCompanions context.CancelFunc
}

// need says how far use goes to wake a cluster.
type need int

const (
	forWork need = iota // others are put to sleep for it
	ifRoom              // it wakes only into free memory
)

func newHost(service *Service) *host {
	h := &host{service: service, starts: make(chan struct{}, runtime.GOMAXPROCS(0)), slots: map[string]*slot{}, own: process.Resident(os.Getpid())}
	h.closing, h.beginClose = context.WithCancel(context.Background())
	return h
}

func (h *host) dir(plane string) string { return filepath.Join(h.service.Dir, plane) }

// runnable returns a cluster's or spare's record if this server should run it, or nil.
func (h *host) runnable(id arm.ID) *resource.Record {
	record := h.service.Repository.Current().Get(id)
	if record == nil || record.Deleting || record.Holder != h.service.Repository.Self() || clusterOf(record).Stopped {
		return nil
	}
	return record
}

// use returns a cluster or spare running as its record says, and keeps it awake until release.
func (h *host) use(ctx context.Context, id arm.ID, need need) (live *instance, release func(), err error) {
	record := h.runnable(id)
	if record == nil {
		return nil, nil, ErrNotRunning
	}
	plane := clusterOf(record).Plane
	h.mu.Lock()
	s := h.slots[plane]
	if s == nil {
		s = &slot{plane: plane, turn: make(chan struct{}, 1)}
		h.slots[plane] = s
	}
	s.users++
	if s.applied == versionOf(record) && !s.evicted {
		live = s.live
	}
	h.mu.Unlock()
	release = func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		s.users, s.lastUsed = s.users-1, time.Now()
	}
	if live == nil {
		if live, err = h.bringUp(ctx, s, id, need); err != nil {
			release()
			return nil, nil, err
		}
	}
	return live, release, nil
}

func (h *host) bringUp(ctx context.Context, s *slot, id arm.ID, need need) (*instance, error) {
	// A start that waits for etcd would keep the turn, and so keep close from ending its processes.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.closing, cancel)()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	record := h.runnable(id) // it may have changed during the wait
	if record == nil || clusterOf(record).Plane != s.plane {
		return nil, ErrNotRunning
	}
	wanted := versionOf(record)
	if s.live != nil && s.applied == wanted {
		return s.live, nil
	}
	adopted := !s.owner.Is(id)
	h.locked(func() { s.owner, s.applied = record.ID, version{} })
	if s.live == nil {
		if err := h.reserve(ctx, s, need); err != nil {
			return nil, err
		}
		select {
		case h.starts <- struct{}{}:
			defer func() { <-h.starts }()
		case <-ctx.Done():
			h.tearDown(s)
			return nil, ctx.Err()
		}
	}
	if err := asStartFailure(h.apply(ctx, s, record, adopted)); err != nil {
		if s.live == nil || arm.AsError(err) != nil {
			h.tearDown(s)
		}
		return nil, err
	}
	h.locked(func() { s.applied = wanted })
	return s.live, nil
}

func (h *host) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// apply starts, restarts or reloads the control plane as the record needs.
func (h *host) apply(ctx context.Context, s *slot, record *resource.Record, adopted bool) error {
	if s.live == nil {
		if err := h.open(s, record); err != nil {
			return err
		}
	}
	live, p, boot := s.live, properties(record), clusterOf(record).Boot
	boot.Keys = boot.Keys.At(time.Now())
	hosts := []string{h.service.hostOf(record), p.Text("fqdn"), p.Text("privateFQDN")}
	for _, member := range h.service.Repository.Current().List(resource.MemberType, "") {
		hosts = append(hosts, resource.Peek[resource.Member](member).Host) // a kubeconfig names the replica that gave it out
	}
	hosts = slices.DeleteFunc(hosts, func(host string) bool { return host == "" })
	config := controlplane.Config{Boot: boot, Hosts: hosts, LocalAccounts: !p.Bool("disableLocalAccounts")}
	if p.Bool("securityProfile.workloadIdentity.enabled") {
		config.WorkloadIdentity = controlplane.WorkloadIdentity{TenantID: h.service.Tenant, AuthorityHost: h.service.Endpoint + "/"}
	}
	started, err := live.plane.Apply(ctx, config)
	if err != nil {
		return err
	}
	if started || !live.connected {
		live.connected = false
		if err := live.fleet.Connect(ctx, nodes.Cluster{
			Client: live.plane.Client(), Address: live.plane.Address(), CA: boot.Keys.CA, Notify: h.notifier(s),
			Kubeconfig: func(subject pki.Subject) ([]byte, error) {
				return controlplane.Kubeconfig("https://"+live.plane.Address(), boot.Keys.CA, subject)
			},
		}); err != nil {
			return err
		}
		live.connected, adopted = true, true
	}
	if !record.Is(ClusterType) {
		return nil
	}
	if err := live.fleet.SetNetwork(ctx, describeNetwork(p)); err != nil {
		return err
	}
	if adopted || live.endCompanions == nil {
		h.startCompanions(live, record.ID)
	}
	return nil
}

func (h *host) open(s *slot, record *resource.Record) error {
	service, fleet := h.service, h.service.provider(clusterOf(record).RealNodes).Open(h.dir(s.plane))
	// cluster is nil for a spare, which admits nobody.
	cluster := func(ctx context.Context) (view *resource.View, record *resource.Record) {
		var owner arm.ID
		h.locked(func() { owner = s.owner })
		if view, err := service.Repository.Read(ctx); err == nil && view.Get(owner).Is(ClusterType) {
			return view, view.Get(owner)
		}
		return nil, nil
	}
	plane, err := controlplane.Open(h.dir(s.plane),
		func(ctx context.Context) (store.Tenant, error) {
			// A server that was paused must not take etcd access from the one that took over meanwhile.
			if _, err := service.Repository.Read(ctx); err != nil || h.runnable(s.owner) == nil {
				return store.Tenant{}, cmp.Or(err, ErrNotRunning)
			}
			return service.Store.OpenTenant(ctx, s.plane, service.Repository.Self())
		},
		controlplane.Callbacks{
			Authenticate: func(ctx context.Context, token string) *authenticationv1.UserInfo {
				if view, record := cluster(ctx); record != nil {
					return service.authenticate(view, record, token)
				}
				return nil
			},
			Authorize: func(ctx context.Context, request authorizationv1.SubjectAccessReviewSpec) bool {
				view, record := cluster(ctx)
				return record != nil && service.authorize(view, record, request)
			},
			Dial: fleet.Dial, Notify: h.notifier(s),
		})
	if err == nil {
		h.locked(func() { s.live = &instance{plane: plane, fleet: fleet} })
	}
	return err
}

// notifier records notices with whichever cluster owns a slot by then.
func (h *host) notifier(s *slot) notice.Sink {
	return func(n notice.Notice) {
		var owner arm.ID
		h.locked(func() { owner = s.owner })
		h.service.Repository.Notifier(owner)(n)
	}
}

func (h *host) startCompanions(live *instance, cluster arm.ID) {
	if live.endCompanions != nil {
		live.endCompanions()
		live.companions.Wait()
	}
	ctx, cancel := context.WithCancel(context.Background())
	live.endCompanions = cancel
	live.companions.Go(func() { h.service.autoscale(ctx, cluster, live.plane.Client()) })
	if run := h.service.WhileAwake; run != nil {
		live.companions.Go(func() { run(ctx, cluster, live.plane.RESTConfig()) })
	}
}

// tearDown ends a slot's processes. The caller has the turn.
func (h *host) tearDown(s *slot) {
	h.locked(func() { s.applied = version{} })
	if live := s.live; live != nil {
		if live.endCompanions != nil {
			live.endCompanions()
		}
		live.fleet.Stop()
		live.plane.Close()
		live.companions.Wait() // last: a Helm action may linger, and a lost lease allows no delay
	}
	h.locked(func() { s.live, s.reserved, s.memory = nil, false, 0 })
}

// halt ends a control plane's processes, whoever uses them.
func (h *host) halt(plane string) {
	var s *slot
	if h.locked(func() { s = h.slots[plane] }); s != nil {
		s.turn <- struct{}{}
		defer func() { <-s.turn }()
		h.tearDown(s)
	}
}

func (h *host) destroy(plane string) error {
	h.halt(plane)
	h.locked(func() { delete(h.slots, plane) })
	for _, provider := range []nodes.Provider{h.service.Nodes, h.service.RealNodes} {
		if provider == nil {
			continue
		}
		if err := provider.Destroy(h.dir(plane)); err != nil {
			return err
		}
	}
	return os.RemoveAll(h.dir(plane))
}

func (h *host) close() {
	h.beginClose()
	var stops sync.WaitGroup
	h.locked(func() {
		for plane := range h.slots {
			stops.Go(func() { h.halt(plane) })
		}
	})
	stops.Wait()
}

// Sweep removes the folders of control planes that were deleted, or taken over, while this server was away.
func (s *Service) Sweep() error {
	entries, err := os.ReadDir(s.Dir)
	if err != nil {
		return err
	}
	held := map[string]bool{}
	for _, record := range s.held(s.Repository.Current(), ClusterType, spareType) {
		held[clusterOf(record).Plane] = true
	}
	for _, entry := range entries {
		if !held[entry.Name()] {
			err = errors.Join(err, s.host.destroy(entry.Name()))
		}
	}
	return err
}

// held lists the records of some types that this server holds.
func (s *Service) held(view *resource.View, types ...string) (records []*resource.Record) {
	for _, name := range types {
		records = append(records, view.List(name, "")...)
	}
	return slices.DeleteFunc(records, func(r *resource.Record) bool { return r.Holder != s.Repository.Self() })
}

// Use wakes a cluster that this server holds, keeps it awake until release, and returns full rights to it.
func (s *Service) Use(ctx context.Context, cluster arm.ID) (config *rest.Config, release func(), err error) {
	live, release, err := s.host.use(ctx, cluster, forWork)
	if err != nil {
		return nil, nil, err
	}
	return live.plane.RESTConfig(), release, nil
}
