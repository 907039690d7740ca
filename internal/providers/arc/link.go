package arc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

// ErrOffline says that no agent of a cluster is connected.
var ErrOffline = errors.New("its agent is not connected")

// link is one agent's tunnel.
type link struct {
	cluster arm.ID
	uid     string
	key     []byte // the one that the agent proved
	private bool
	since   string // as lastConnectivityTime is written

	// ctx ends when the tunnel is to end; ended closes once it has, and WhileConnected has returned.
	ctx   context.Context
	cut   context.CancelCauseFunc
	ended chan struct{}

	// ready closes once the fields below it are set.
	ready      chan struct{}
	session    tunnel.Session
	callers    http.RoundTripper
	management http.RoundTripper

	heard atomic.Pointer[heard]
}

// heard is an agent's latest report.
type heard struct {
	tunnel.Report
	at time.Time
}

func (l *link) live() bool {
	return l != nil && l.ctx.Err() == nil && closed(l.ready)
}

func closed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (s *Service) latestLink(uid string) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.links[uid]
}

// linkTo finds the tunnel for every request to a cluster. It ends at the server that is the record's Holder.
func (s *Service) linkTo(view *resource.View, cluster *resource.Record) (*link, error) {
	if l := s.latestLink(cluster.UID); l.live() && s.objection(view, l) == nil && cluster.Holder == s.Repository.Self() {
		return l, nil
	}
	if last := cluster.Body.Text(lastHeardField); last != "" {
		return nil, fmt.Errorf("the cluster %q is offline: %w, and was last heard from at %s", cluster.ID.Name(), ErrOffline, last)
	}
	return nil, fmt.Errorf("the cluster %q is offline: %w, and never has been", cluster.ID.Name(), ErrOffline)
}

// objection says why an agent that has proved a key may not be connected, or no longer.
func (s *Service) objection(view *resource.View, l *link) error {
	switch cluster := view.Get(l.cluster); {
	case cluster == nil || cluster.UID != l.uid || cluster.Deleting:
		return errors.New("the cluster's resource has been deleted")
	case !bytes.Equal(resource.Peek[state](cluster).Key, l.key):
		return errors.New("the cluster's key has changed")
	case s.AdmitAgent != nil:
		return s.AdmitAgent(view, cluster, l.private)
	}
	return nil
}

// RESTConfig reaches a cluster with its agent's own rights, until the present tunnel ends. It is for the server's
// own work: no caller's request may be sent with it. Without a tunnel that ends here, which includes a cluster
// that is being deleted, the error is ErrOffline.
func (s *Service) RESTConfig(id arm.ID) (*rest.Config, error) {
	view := s.Repository.Current()
	cluster := view.Get(id)
	if !cluster.Is(ClusterType) {
		return nil, arm.NotFound(id)
	}
	l, err := s.linkTo(view, cluster)
	if err != nil {
		return nil, err
	}
	return l.restConfig(), nil
}

func (l *link) restConfig() *rest.Config {
	return &rest.Config{Host: "http://" + tunnel.Host, Transport: l.management, QPS: -1, UserAgent: "aksle"}
}

// awaitDisconnection keeps a deletion from succeeding while the tunnel still stands.
func (s *Service) awaitDisconnection(ctx context.Context, w *resource.Work) error {
	l := s.latestLink(w.Record.UID)
	if l == nil {
		return nil
	}
	select {
	case <-l.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
