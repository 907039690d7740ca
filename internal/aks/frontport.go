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
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/resource"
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
	callers  map[net.Conn]bool // guarded by frontPorts.mu
	excused  sync.Once
}

func newFrontPorts(service *Service) *frontPorts {
	f := &frontPorts{service: service, ports: map[string]*frontPort{}}
	f.ctx, f.stop = context.WithCancel(context.Background())
	return f
}

// OpenPorts opens every cluster's port, and from then on follows the records. A port that something else
// holds is tried again until it is free.
func (s *Service) OpenPorts() {
	s.Repository.Subscribe(func(old, updated *resource.Record) {
		// A failure here is met again, and reported, by the cluster's reconciler or by serve.
		if updated.Is(ClusterType) {
			_ = s.ports.open(updated.ID)
		} else if old.Is(ClusterType) {
			_ = s.ports.open(old.ID)
		}
	})
	s.ports.openAll()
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

// open makes a cluster's port as its record says, and cuts off the callers that it no longer admits.
func (f *frontPorts) open(id arm.ID) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	cluster, address := f.service.Repository.Current().Get(id), ""
	if cluster != nil && f.ctx.Err() == nil {
		address = net.JoinHostPort(f.hostOf(cluster), strconv.Itoa(clusterOf(cluster).Port))
	}
	port := f.ports[id.Key()]
	if port != nil && port.address == address {
		for caller := range port.callers {
			if !f.admits(port, cluster, caller.RemoteAddr()) {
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
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("open the cluster's port: %w", err)
	}
	port = &frontPort{cluster: id, address: address, listener: listener, callers: map[net.Conn]bool{}}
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
	f.service.connect(f.ctx, port.cluster, caller)
}

// track remembers a caller that the cluster admits.
func (f *frontPorts) track(port *frontPort, caller net.Conn) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	cluster := f.service.Repository.Current().Get(port.cluster)
	if cluster == nil || !f.admits(port, cluster, caller.RemoteAddr()) {
		return false
	}
	port.callers[caller] = true
	return true
}

// connect passes a caller to a cluster's API server, which it wakes and keeps awake. The caller only waits.
func (s *Service) connect(ctx context.Context, cluster arm.ID, caller net.Conn) {
	live, release, err := s.host.use(ctx, cluster, forWork)
	if err != nil {
		if !errors.Is(err, ErrNotRunning) && ctx.Err() == nil {
			slog.Warn("could not wake a cluster", "id", cluster, "cause", err)
		}
		return
	}
	defer release()
	if target, err := net.Dial("tcp", live.plane.Address()); err == nil {
		tunnel.Splice(caller, target)
	}
}

func (f *frontPorts) admits(port *frontPort, cluster *resource.Record, caller net.Addr) bool {
	listening, _ := netip.ParseAddr(f.service.ListenHost)
	admitted, excused := authorized(properties(cluster).Texts(rangesPath), caller.(*net.TCPAddr).AddrPort().Addr().Unmap(), listening.IsLoopback())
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
