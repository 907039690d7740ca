package aks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

// frontPorts listens on each cluster's stored port, and passes connections to its API server.
// That one place carries authorised ranges and waking.
type frontPorts struct {
	service *Service
	// ctx ends all connections.
	ctx  context.Context
	stop context.CancelFunc

	mu    sync.Mutex
	ports map[string]*frontPort // by cluster
}

type frontPort struct {
	cluster  arm.ID
	address  string
	listener net.Listener
	// callers maps each to the server that it has been passed to, if any yet. It is guarded by frontPorts.mu.
	callers map[net.Conn]string
	excused sync.Once
}

func newFrontPorts(service *Service) *frontPorts {
	f := &frontPorts{service: service, ports: map[string]*frontPort{}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	return f
}

// OpenPorts opens every cluster's port, and follows the records until ctx ends. A port that something else
// holds is tried again until it is free.
func (s *Service) OpenPorts(ctx context.Context) {
	s.Repository.Subscribe(func(old, updated *resource.Record) {
		// A failure here is met again, and reported, by the cluster's reconciler or by serve.
		if updated.Is(ClusterType) {
			_ = s.ports.open(updated.ID)
		} else if old.Is(ClusterType) {
			_ = s.ports.open(old.ID)
		}
	})
	s.ports.openAll()
	go s.ports.serve(ctx)
}

func (f *frontPorts) openAll() {
	for _, cluster := range f.service.Repository.Current().List(ClusterType, "") {
		if err := f.open(cluster.ID); err != nil {
			slog.Warn("a cluster cannot be reached", "id", cluster.ID, "cause", err)
		}
	}
}

func (f *frontPorts) serve(ctx context.Context) {
	for {
		select {
		case <-time.After(5 * time.Second):
			f.openAll()
		case <-ctx.Done():
			f.stop()
			f.mu.Lock()
			defer f.mu.Unlock()
			for _, port := range f.ports {
				f.close(port)
			}
			return
		}
	}
}

// open makes a cluster's port as its record says, and cuts off the callers that it no longer admits,
// or whose server has lost the cluster.
func (f *frontPorts) open(id arm.ID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	cluster, address := f.service.Repository.Current().Get(id), ""
	if cluster != nil && f.ctx.Err() == nil {
		address = net.JoinHostPort(f.hostOf(cluster), strconv.Itoa(clusterOf(cluster).Port))
	}
	port := f.ports[id.Key()]
	if port != nil && port.address == address {
		for caller, holder := range port.callers {
			if holder != "" && holder != cluster.Holder || !f.admits(port, cluster, caller.RemoteAddr()) {
				_ = caller.Close()
			}
		}
		return nil
	}
	if port != nil {
		f.close(port)
	}
	if address == "" {
		return nil
	}
	listener, err := f.listen(address)
	if err != nil {
		return fmt.Errorf("open the cluster's port: %w", err)
	}
	port = &frontPort{cluster: id, address: address, listener: listener, callers: map[net.Conn]string{}}
	f.ports[id.Key()] = port
	go f.accept(port)
	return nil
}

// close needs mu.
func (f *frontPorts) close(port *frontPort) {
	_ = port.listener.Close()
	for caller := range port.callers {
		_ = caller.Close()
	}
	delete(f.ports, port.cluster.Key())
}

func (f *frontPorts) hostOf(cluster *resource.Record) string {
	if isPrivate(properties(cluster)) {
		return f.service.PrivateHost
	}
	return f.service.ListenHost
}

func (f *frontPorts) accept(port *frontPort) {
	for {
		caller, err := port.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // such as too many open files
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go f.pass(port, caller)
	}
}

func (f *frontPorts) pass(port *frontPort, caller net.Conn) {
	defer caller.Close()
	if !f.track(port, caller) {
		return
	}
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(port.callers, caller)
	}()
	target, holder, err := f.reach(port.cluster)
	if err != nil {
		if !errors.Is(err, ErrNotRunning) && f.ctx.Err() == nil {
			slog.Warn("could not reach a cluster", "id", port.cluster, "cause", err)
		}
		return
	}
	f.mu.Lock()
	port.callers[caller] = holder
	f.mu.Unlock()
	tunnel.Splice(caller, target)
}

// listen lets replicas on one machine share a port.
func (f *frontPorts) listen(address string) (net.Listener, error) {
	var config net.ListenConfig
	if f.service.Store.Shared() {
		config.Control = func(_, _ string, socket syscall.RawConn) (err error) {
			return errors.Join(socket.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) }), err)
		}
	}
	return config.Listen(f.ctx, "tcp", address)
}

// track remembers a caller that the cluster admits.
func (f *frontPorts) track(port *frontPort, caller net.Conn) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	cluster := f.service.Repository.Current().Get(port.cluster)
	if cluster == nil || !f.admits(port, cluster, caller.RemoteAddr()) {
		return false
	}
	port.callers[caller] = ""
	return true
}

// failoverWait is how long a caller waits for another replica to take a cluster over.
const failoverWait = 30 * time.Second

// reach connects to a cluster's API server, here or through its holder, which it returns. The caller only waits.
func (f *frontPorts) reach(id arm.ID) (net.Conn, string, error) {
	s := f.service
	for deadline := time.Now().Add(failoverWait); ; {
		cluster := s.Repository.Current().Get(id)
		if cluster == nil || cluster.Deleting || clusterOf(cluster).Stopped {
			return nil, "", ErrNotRunning
		}
		// An attempt ends when the cluster changes hands.
		attempt, cancel := context.WithCancel(f.ctx)
		go func() {
			_, _ = s.Repository.Await(attempt, func(view *resource.View) bool { now := view.Get(id); return now == nil || now.Holder != cluster.Holder })
			cancel()
		}()
		dial := s.DialPeer
		if cluster.Holder == s.Repository.Self() {
			dial = s.Open
		}
		target, err := dial(attempt, id)
		cancel()
		if err == nil || arm.AsError(err) != nil || f.ctx.Err() != nil || time.Now().After(deadline) {
			return target, cluster.Holder, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Open connects to the API server of a cluster that this server holds. It wakes the cluster, and keeps it awake until Close.
func (s *Service) Open(ctx context.Context, cluster arm.ID) (net.Conn, error) {
	live, release, err := s.host.use(ctx, cluster, forWork)
	if err != nil {
		return nil, err
	}
	conn, err := net.Dial("tcp", live.plane.Address())
	if err != nil {
		release()
		return nil, err
	}
	return &wakingConn{conn, sync.OnceFunc(release)}, nil
}

type wakingConn struct {
	net.Conn
	release func()
}

func (c *wakingConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (f *frontPorts) admits(port *frontPort, cluster *resource.Record, caller net.Addr) bool {
	admitted, excused := authorized(properties(cluster).Texts(rangesPath), caller.(*net.TCPAddr).AddrPort().Addr().Unmap(), f.service.LoopbackOnly)
	if excused {
		port.excused.Do(func() {
			slog.Warn("authorizedIPRanges is not enforced: the server listens only on loopback, which no range covers", "id", cluster.ID)
		})
	}
	return admitted
}

var loopbackRanges = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

// authorized checks a caller against a cluster's ranges. An office's ranges must not lock a laptop out: where the
// server listens only on loopback and no range covers a loopback address, the caller is excused.
func authorized(ranges []string, caller netip.Addr, loopbackOnly bool) (admitted, excused bool) {
	excused = loopbackOnly
	for _, text := range ranges {
		prefix, _ := parseRange(text) // checked on admission
		if prefix.Contains(caller) {
			return true, false
		}
		excused = excused && !slices.ContainsFunc(loopbackRanges, prefix.Overlaps)
	}
	return len(ranges) == 0 || excused, len(ranges) > 0 && excused
}
