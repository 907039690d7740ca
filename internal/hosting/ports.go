package hosting

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/aksle-dev/aksle/internal/tunnel"
)

// Front is how callers reach a cluster.
type Front struct {
	Address string
	// Ranges are the callers that it admits. Without any, it admits all.
	Ranges []netip.Prefix
	// Holder is the server that runs the cluster. Connections that were passed to another are cut.
	Holder string
}

// Ports listens for each cluster, and passes connections on. That one place carries authorised ranges and waking.
type Ports struct {
	// Reach connects to a cluster's API server, wherever that runs, and returns the server that runs it.
	Reach func(ctx context.Context, owner string) (target net.Conn, holder string, err error)
	// Sharing is nil for a lone server. For a replica, it reports whether another on this machine has the same ports.
	Sharing func() bool
	// LoopbackOnly says that no other machine can reach the server.
	LoopbackOnly bool

	mu     sync.Mutex
	closed bool
	ports  map[string]*port // by owner
}

type port struct {
	Front
	owner    string
	listener net.Listener
	// end cuts off callers that still wait.
	ctx context.Context
	end context.CancelFunc
	// callers maps each to the server that it has been passed to, if any yet.
	callers map[net.Conn]string
}

// Set makes a cluster's port as front says, and cuts off the callers that it no longer admits.
// Nil closes the port. If another program has the address, the error is syscall.EADDRINUSE.
func (p *Ports) Set(owner string, front *Front) error {
	sharing := p.Sharing != nil && front != nil && p.Sharing()
	p.mu.Lock()
	defer p.mu.Unlock()
	open := p.ports[owner]
	if open != nil && front != nil && open.Address == front.Address {
		open.Front = *front
		for caller, holder := range open.callers {
			if holder != "" && holder != front.Holder || !p.admits(open, caller) {
				_ = caller.Close()
			}
		}
		return nil
	}
	if open != nil {
		p.close(open)
	}
	if front == nil {
		return nil
	}
	if p.closed {
		return ErrNotRunning
	}
	listener, err := p.listen(front.Address, sharing)
	if err != nil {
		return err
	}
	open = &port{Front: *front, owner: owner, listener: listener, callers: map[net.Conn]string{}}
	open.ctx, open.end = context.WithCancel(context.Background())
	if p.ports == nil {
		p.ports = map[string]*port{}
	}
	p.ports[owner] = open
	go p.accept(open)
	return nil
}

// Close closes all ports, for good.
func (p *Ports) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, open := range p.ports {
		p.close(open)
	}
}

func (p *Ports) close(open *port) {
	open.end()
	_ = open.listener.Close()
	for caller := range open.callers {
		_ = caller.Close()
	}
	delete(p.ports, open.owner)
}

// listen lets replicas on one machine share a port. The first of them makes sure that it shares with nobody else,
// such as the replicas whose backup its store was restored from.
func (p *Ports) listen(address string, sharing bool) (net.Listener, error) {
	if !sharing {
		alone, err := net.Listen("tcp", address)
		if err != nil || p.Sharing == nil {
			return alone, err
		}
		_ = alone.Close()
	}
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		var refused error
		err := socket.Control(func(fd uintptr) { refused = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
		return errors.Join(err, refused)
	}}
	return config.Listen(context.Background(), "tcp", address)
}

func (p *Ports) accept(open *port) {
	for {
		caller, err := open.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			slog.Warn("could not accept a cluster's caller", "id", open.owner, "cause", ExplainFileLimit(err))
			time.Sleep(time.Second)
			continue
		}
		go p.pass(open, caller)
	}
}

// ExplainFileLimit adds the limit and its remedy to an error about too many open files.
func ExplainFileLimit(err error) error {
	if err == nil || !strings.Contains(err.Error(), syscall.EMFILE.Error()) { // etcd and gRPC keep only the text
		return err
	}
	return fmt.Errorf("%w: the limit is %d open files; raise it with ulimit -n", err, OpenFileLimit())
}

func (p *Ports) pass(open *port, caller net.Conn) {
	defer caller.Close()
	if !p.track(open, caller, "") {
		return
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(open.callers, caller)
	}()
	target, holder, err := p.Reach(open.ctx, open.owner)
	if err != nil {
		if !errors.Is(err, ErrNotRunning) && open.ctx.Err() == nil {
			slog.Warn("could not reach a cluster", "id", open.owner, "cause", ExplainFileLimit(err))
		}
		return
	}
	defer target.Close()
	if p.track(open, caller, holder) {
		tunnel.Splice(caller, target)
	}
}

// track remembers a caller, if the cluster admits it.
func (p *Ports) track(open *port, caller net.Conn, holder string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	admitted := open.ctx.Err() == nil && p.admits(open, caller)
	if admitted {
		open.callers[caller] = holder
	}
	return admitted
}

func (p *Ports) admits(open *port, caller net.Conn) bool {
	address := caller.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	return len(open.Ranges) == 0 || p.Excuses(open.Ranges) ||
		slices.ContainsFunc(open.Ranges, func(allowed netip.Prefix) bool { return allowed.Contains(address) })
}

var loopbackRanges = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

// Excuses reports whether ranges are not enforced. An office's ranges must not lock a laptop out: where the server
// listens only on loopback and no range covers a loopback address, every caller passes.
func (p *Ports) Excuses(ranges []netip.Prefix) bool {
	coversLoopback := func(allowed netip.Prefix) bool { return slices.ContainsFunc(loopbackRanges, allowed.Overlaps) }
	return p.LoopbackOnly && len(ranges) > 0 && !slices.ContainsFunc(ranges, coversLoopback)
}
