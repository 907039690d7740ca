// Package agent connects a Kubernetes cluster to an Aksle server: it dials out, reports, passes requests on, and
// reconciles the cluster's Flux objects, which it goes on doing while the server is away.
package agent

import (
	"context"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/source"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

const (
	firstPause = 200 * time.Millisecond
	// With jitter, a pause is up to twice this long.
	longestPause = 8 * time.Second
	reportEvery  = time.Second
)

// Agent stands for one cluster.
type Agent struct {
	// Endpoint is the server's base URL, and Roots verify it. Nil means the system's.
	Endpoint string
	Roots    *x509.CertPool
	ID       arm.ID
	Key      *rsa.PrivateKey
	Cluster  *Cluster
	Version  string
	Fetcher  source.Fetcher
}

// Run stays connected until ctx ends. It outlasts refusals too, since the resource may be made, or mended, later.
func (a *Agent) Run(ctx context.Context) {
	var reconciling sync.WaitGroup
	defer reconciling.Wait()
	if a.Cluster.gitOps && !a.Cluster.reconciled.Swap(true) {
		// A server on another machine must not be able to point the agent at this one.
		a.Fetcher.AllowLoopback = a.ServerIsLocal()
		reconciling.Go(func() { a.Cluster.reconcile(ctx, a.Fetcher) })
	}
	pause, lastCause := firstPause, ""
	for {
		started := time.Now()
		wasConnected, err := a.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		if wasConnected {
			slog.Warn("disconnected", "cause", err)
		} else if err.Error() != lastCause {
			slog.Warn("not connected; will keep trying", "cause", err)
		}
		lastCause = err.Error()
		if wasConnected && time.Since(started) > time.Second {
			pause = firstPause
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 1)):
		}
		pause = min(2*pause, longestPause)
	}
}

// ServerIsLocal reports whether the endpoint is on loopback.
func (a *Agent) ServerIsLocal() bool {
	u, err := url.Parse(a.Endpoint)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// connect lasts as long as one connection, and returns why it ended.
func (a *Agent) connect(ctx context.Context) (wasConnected bool, err error) {
	report, err := a.report()
	if err != nil {
		return false, err
	}
	socket, err := a.dial(ctx, report)
	if err != nil {
		return false, err
	}
	defer func() { _ = socket.CloseNow() }()
	session, err := tunnel.AgentSession(ctx, socket)
	if err != nil {
		return false, err
	}
	defer session.Close()
	slog.Info("connected", "id", a.ID, "server", a.Endpoint)
	go func() { _ = session.Serve(a.Cluster.handlers) }() // sendReports notices the end too
	return true, a.sendReports(session)
}

func (a *Agent) report() (tunnel.Report, error) {
	report, err := a.Cluster.report()
	report.AgentVersion = a.Version
	return report, err
}

func (a *Agent) dial(ctx context.Context, report tunnel.Report) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnel.HandshakeTimeout)
	defer cancel()
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: a.Roots},
	}
	defer transport.CloseIdleConnections()
	socket, _, err := websocket.Dial(ctx, a.Endpoint+tunnel.AgentPath, &websocket.DialOptions{
		Subprotocols: []string{tunnel.Protocol},
		HTTPClient: &http.Client{
			Transport: transport,
			// Whoever is at the other end gets into the cluster, so it must be the server that was named.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	if err != nil {
		return nil, err
	}
	if err := a.prove(ctx, socket, report); err != nil {
		_ = socket.CloseNow()
		return nil, err
	}
	return socket, nil
}

func (a *Agent) prove(ctx context.Context, socket *websocket.Conn, report tunnel.Report) error {
	var challenge tunnel.Challenge
	if err := wsjson.Read(ctx, socket, &challenge); err != nil {
		return fmt.Errorf("read the server's challenge: %w", err)
	}
	proof, err := challenge.Prove(string(a.ID), a.Key)
	if err != nil {
		return fmt.Errorf("sign the server's challenge: %w", err)
	}
	if err := wsjson.Write(ctx, socket, tunnel.Hello{Cluster: string(a.ID), Proof: proof, Report: report}); err != nil {
		return fmt.Errorf("send the proof: %w", err)
	}
	var verdict tunnel.Verdict
	if err := wsjson.Read(ctx, socket, &verdict); err != nil {
		return fmt.Errorf("read the server's verdict: %w", err)
	}
	if verdict.Refusal != "" {
		return errors.New("the server refused: " + verdict.Refusal)
	}
	return nil
}

// sendReports sends each change, and a heartbeat. It gives up when the cluster is lost, which then shows as offline.
func (a *Agent) sendReports(session tunnel.Session) error {
	stream, err := session.Open()
	if err != nil {
		return err
	}
	var sent tunnel.Report
	var sentAt time.Time
	for tick := time.Tick(reportEvery); ; {
		report, err := a.report()
		if err == nil && (report != sent || time.Since(sentAt) >= tunnel.Heartbeat) {
			sent, sentAt, err = report, time.Now(), json.NewEncoder(stream).Encode(report)
		}
		if err != nil {
			return err
		}
		select {
		case <-tick:
		case <-session.CloseChan():
			return errors.New("the connection to the server has ended")
		}
	}
}
