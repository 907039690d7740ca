package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"

	"github.com/aksle-dev/aksle/internal/pki"
)

// listeners are the server's own sockets. They are opened first, so that a port in use fails the start at once.
type listeners struct {
	public, private net.Listener // private may be nil
	host            netip.Addr
	privateHost     netip.Addr
	endpoint        string
}

func listen(config Config) (*listeners, error) {
	host, port, err := parseListen("--listen", config.Listen)
	if err != nil {
		return nil, err
	}
	if port < 0 {
		return nil, fmt.Errorf("--listen %q needs a port, such as 127.0.0.1:7443", config.Listen)
	}
	privateHost, privatePort, err := parseListen("--private-listen", config.PrivateListen)
	if err != nil {
		return nil, err
	}
	if privateHost.IsUnspecified() {
		return nil, fmt.Errorf("--private-listen %q must name one address, which private clusters' kubeconfigs will hold", config.PrivateListen)
	}
	if !host.IsLoopback() {
		return nil, fmt.Errorf("--listen %s: Aksle's own certificate is good only on loopback", config.Listen)
	}
	l := &listeners{host: host, privateHost: privateHost}
	if l.public, err = bind("--listen", host, port); err != nil {
		return nil, err
	}
	l.endpoint = "https://" + l.public.Addr().String()
	if privatePort >= 0 {
		if l.private, err = bind("--private-listen", privateHost, privatePort); err != nil {
			l.close()
			return nil, err
		}
	}
	return l, nil
}

func bind(flag string, host netip.Addr, port int) (net.Listener, error) {
	address := netip.AddrPortFrom(host, uint16(port)).String()
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is already in use: stop what listens there, or choose another with %s", address, flag)
	}
	return listener, err
}

func (l *listeners) close() {
	for _, listener := range []net.Listener{l.public, l.private} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}

func (l *listeners) loopbackTLS(authority pki.Pair) *tls.Config {
	hosts := []string{"localhost", "127.0.0.1", "::1", l.host.String()}
	if l.privateHost.IsLoopback() {
		hosts = append(hosts, l.privateHost.String())
	}
	return (&pki.Renewing{Authority: authority, Subject: pki.Subject{Name: "Aksle", Hosts: hosts}}).TLSConfig()
}

// serveHTTPS answers on a listener until ctx ends.
func serveHTTPS(ctx context.Context, listener net.Listener, config *tls.Config, handler http.Handler) error {
	server := &http.Server{
		Handler: handler, TLSConfig: config.Clone(), ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    log.New(panicsOnly{}, "", 0),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ServeTLS(listener, "", ""); ctx.Err() == nil {
		return err
	}
	return nil
}

// panicsOnly keeps clients' failed handshakes out of the log.
type panicsOnly struct{}

func (panicsOnly) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("panic")) {
		slog.Error(string(line))
	}
	return len(line), nil
}
