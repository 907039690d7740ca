package hosting

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

// Dial connects a caller to an API server. It wakes the cluster, and keeps it awake until Close.
// Where there is no room for that, the connection leads to an answer that says why.
func (h *Host) Dial(ctx context.Context, owner string) (net.Conn, error) {
	live, release, err := h.Use(ctx, owner, forCaller)
	if shortage, full := errors.AsType[*NoRoomError](err); full {
		if spec := h.Lookup(owner); spec != nil {
			return refusal(spec.Config, shortage)
		}
	}
	if err != nil {
		return nil, err
	}
	conn, err := net.Dial("tcp", live.Plane.Address())
	if err != nil {
		release()
		return nil, err
	}
	return &wakingConn{conn, release}, nil
}

type wakingConn struct {
	net.Conn
	release func()
}

func (c *wakingConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// refusal answers one request in the API server's place, under a certificate that its clients trust.
func refusal(config controlplane.Config, shortage *NoRoomError) (net.Conn, error) {
	pair, err := config.Keys.CA.Issue(pki.Subject{Name: "apiserver", Hosts: append([]string{"127.0.0.1", "localhost"}, config.Hosts...)})
	if err != nil {
		return nil, err
	}
	certificate, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	server := &http.Server{ReadTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	server.SetKeepAlivesEnabled(false)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the close could overtake the answer
		if shortage.Passing {
			w.Header().Set("Retry-After", "1")
		}
		tunnel.Refuse(w, http.StatusServiceUnavailable, shortage.Reason)
	})
	secured := tls.Server(ours, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
	_ = server.Serve(&oneCaller{conn: secured}) // it returns once it has accepted, and goes on answering
	return theirs, nil
}

// oneCaller is a listener that has a single connection.
type oneCaller struct{ conn net.Conn }

func (l *oneCaller) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (*oneCaller) Close() error   { return nil }
func (*oneCaller) Addr() net.Addr { return &net.TCPAddr{} }
