package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// Namespace is a network namespace that routes. It has no name, and ends when it is closed and unused.
type Namespace struct{ file *os.File }

// NewNamespace makes one with nothing but loopback.
func NewNamespace() (*Namespace, error) {
	n := &Namespace{}
	err := visit(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		if n.file, err = os.Open(threadNamespace); err != nil {
			return err
		}
		return errors.Join(netlink.LinkSetUp(loopback), os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	})
	if err != nil {
		n.Close()
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	return n, nil
}

var loopback = &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}

// Do runs work inside the namespace. Sockets that it opens, and processes that it starts, stay there.
// Goroutines that it starts are outside.
func (n *Namespace) Do(work func() error) error {
	return visit(func() error { return enter(n.file) }, work)
}

func enter(namespace *os.File) error {
	raw, err := namespace.SyscallConn() // which fails once it is closed, where a bare descriptor might be another's
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.Setns(int(fd), unix.CLONE_NEWNET) })
	return errors.Join(closed, err)
}

func visit(leave, work func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open(threadNamespace)
		if err != nil {
			result <- err
			return
		}
		defer home.Close()
		if err = leave(); err == nil {
			err = work()
		}
		// A thread that cannot come home stays locked, and so ends with this goroutine.
		if enter(home) == nil {
			runtime.UnlockOSThread()
		}
		result <- err
	}()
	return <-result
}

// SetRules gives the namespace's firewall the chains in rules, which are as iptables-restore reads them.
func (n *Namespace) SetRules(rules string) error {
	return n.Do(func() error {
		command := exec.Command("iptables-restore", "--wait", "--noflush")
		command.Stdin = strings.NewReader(rules)
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("iptables-restore: %w: %s", err, strings.Join(strings.Fields(string(output)), " "))
		}
		return nil
	})
}

// Close lets go of the namespace.
func (n *Namespace) Close() { _ = n.file.Close() }

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

// refuse makes an address in prefix unreachable, unless it has a route of its own.
func refuse(prefix netip.Prefix) error {
	return netlink.RouteReplace(&netlink.Route{Dst: ipNet(prefix), Type: unix.RTN_UNREACHABLE, Priority: 1000})
}
