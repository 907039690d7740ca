//go:build nodes && linux

// Package nodes tests real nodes. It needs root, and what `aksle doctor` asks for.
package nodes

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/miekg/dns"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/test/harness"
)

// The tests' host is a network namespace with no way out. This address in it stands for the outside,
// and its resolver knows only this name.
const (
	outsideAddress = "198.51.100.1"
	outsideName    = "outside.test"
	worldVariable  = "AKSLE_TEST_WORLD"

	// The host's settings for containerd allow this registry plain HTTP.
	plainRegistry       = outsideName + ":5000"
	plainRegistryFolder = "/etc/containerd/certs.d/" + plainRegistry
)

var (
	world = os.Getenv(worldVariable) // a folder
	// outsideAuthority is trusted by servers and their nodes.
	outsideAuthority = harness.Must(pki.NewAuthority("outside"))
)

func TestMain(m *testing.M) {
	if world == "" {
		os.Exit(runIsolated())
	}
	if err := furnishWorld(); err != nil {
		panic(err)
	}
	harness.Main(m)
}

func runIsolated() int {
	dir := harness.Must(os.MkdirTemp("", "aksle-world"))
	defer os.RemoveAll(dir)
	runtime.LockOSThread() // Pdeathsig follows the thread
	command := exec.Command(harness.Must(os.Executable()), os.Args[1:]...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), worldVariable+"="+dir), os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if err := command.Run(); command.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "the tests need root for their namespaces:", err)
	}
	return command.ProcessState.ExitCode() // -1 if it never ran
}

func furnishWorld() error {
	loopback := harness.Must(netlink.LinkByName("lo"))
	resolvers, trusted := filepath.Join(world, "resolv.conf"), filepath.Join(world, "trusted.pem")
	if err := errors.Join(
		netlink.LinkSetUp(loopback),
		netlink.AddrAdd(loopback, harness.Must(netlink.ParseAddr(outsideAddress+"/32"))),
		os.WriteFile(resolvers, []byte("nameserver 127.0.0.1\n"), 0o644),
		unix.Mount(resolvers, "/etc/resolv.conf", "", unix.MS_BIND, ""),
		unix.Mount("tmpfs", "/etc/containerd", "tmpfs", 0, ""), // Debian's package has made the folder
		os.MkdirAll(plainRegistryFolder, 0o755),
		os.WriteFile(plainRegistryFolder+"/hosts.toml", []byte(`[host."http://`+plainRegistry+`"]`), 0o644),
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""), // as under systemd, where a node's mounts could leak
		os.WriteFile(trusted, []byte(outsideAuthority.Cert), 0o644),
		os.Setenv("SSL_CERT_FILE", trusted),
	); err != nil {
		return err
	}
	resolver := &dns.Server{PacketConn: harness.Must(net.ListenPacket("udp", "127.0.0.1:53")), Handler: dns.HandlerFunc(resolveOutside)}
	go func() { _ = resolver.ActivateAndServe() }()
	return nil
}

func resolveOutside(w dns.ResponseWriter, request *dns.Msg) {
	reply := new(dns.Msg).SetReply(request)
	reply.RecursionAvailable = true
	if question := request.Question[0]; question.Name != outsideName+"." {
		reply.Rcode = dns.RcodeNameError
	} else if question.Qtype == dns.TypeA {
		reply.Answer = []dns.RR{harness.Must(dns.NewRR(question.Name + " 5 IN A " + outsideAddress))}
	}
	_ = w.WriteMsg(reply)
}
