// Package server wires Aksle together, and runs it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/definitions"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/content"
	"github.com/aksle-dev/aksle/internal/hosting"
	"github.com/aksle-dev/aksle/internal/peer"
	"github.com/aksle-dev/aksle/internal/providers"
	"github.com/aksle-dev/aksle/internal/providers/aks"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/arc"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration"
	"github.com/aksle-dev/aksle/internal/proxy"
	"github.com/aksle-dev/aksle/internal/store"
)

const (
	// A lone server has nobody to hand over to, so its lease outlasts any pause.
	loneLease    = 365 * 24 * time.Hour
	replicaLease = 5 * time.Second
	handOverWait = 3 * time.Second

	defaultClusterQuota = 256 << 20
	// Terraform sends ten requests at a time, each as soon as the last is answered.
	defaultRateLimit = 200
)

var errLeaseLost = errors.New("this server has lost its lease in etcd")

// server is one run of the service.
type server struct {
	config    Config
	dir       *dataDir
	listeners *listeners
	// connection is the first client's.
	connection client.Connection

	store      *store.Store
	repository *resource.Repository
	directory  *providers.Access
	clusters   *aks.Service
	connected  *arc.Service
	gitOps     *kubeconfiguration.Service
	planes     providers.Planes
	content    *content.Store
	peers      *peer.Network
	frontDoor  *api.Server
	router     *router

	// tasks run until the server stops.
	tasks []func(context.Context)
}

// Run serves until ctx ends. It calls ready, with the first client's connection, once requests are answered.
func Run(ctx context.Context, config Config, ready func(client.Connection)) (err error) {
	proxy.Leave()
	go func() { definitions.Lookup(arm.PublicAddressType).Body() }() // decoded while etcd starts: every new cluster needs it
	s := &server{config: config}
	s.config.Memory = cmp.Or(config.Memory, defaultMemory())
	defer func() { err = hosting.ExplainFileLimit(err) }()
	if limit := hosting.OpenFileLimit(); limit < hosting.MinOpenFiles {
		return fmt.Errorf("the limit of open files is %d, and a server with one cluster needs %d: raise it with ulimit -n",
			limit, hosting.MinOpenFiles)
	}
	if config.Nodes.Real { // before anything listens
		if err := config.checkExposure(); err != nil {
			return err
		}
	}
	if s.dir, err = openDataDir(config); err != nil {
		return err
	}
	defer s.dir.close()
	// A replica that is cut off stops its clusters, and then joins again as if it had been restarted.
	var served bool
	for once := sync.OnceFunc(func() { served = true; ready(s.connection) }); ; {
		err := s.run(ctx, once)
		if ctx.Err() != nil || !served || len(config.Etcd.Endpoints) == 0 {
			return err
		}
		slog.Warn("joining the other replicas again", "cause", err)
		s = &server{config: s.config, dir: s.dir}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *server) run(ctx context.Context, ready func()) (err error) {
	if s.listeners, err = listen(s.config); err != nil {
		return err
	}
	defer s.listeners.close()
	s.config.Listen = s.listeners.public.Addr().String() // a port of 0 is chosen once
	if s.store, err = s.dir.openStore(ctx, s.config, store.Connect); err != nil {
		return err
	}
	defer s.store.Close()

	// Records and listeners last until the clusters have been handed over.
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	var listening errgroup.Group
	defer func() { stop(); err = cmp.Or(listening.Wait(), err) }()
	if err := s.join(ctx, lasting); err != nil {
		return err
	}
	defer func() {
		if s.handOver(); s.clusters != nil {
			s.clusters.ClosePorts()
		}
	}()
	if err := s.wire(lasting); err != nil {
		return err
	}
	defer s.clusters.Close()

	ctx, fail := context.WithCancelCause(ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer fail(nil)
	for _, task := range s.tasks {
		working.Go(func() { task(ctx) })
	}
	for _, serve := range s.sites() {
		listening.Go(func() error { defer fail(nil); return serve(lasting) })
	}
	working.Go(ready)
	select {
	case <-ctx.Done():
		return nil
	case <-s.repository.Lease().Lost():
		s.clusters.Close() // at once, before another replica starts them
		return errLeaseLost
	}
}

// join takes the server's place among the members, and publishes how clients reach it.
func (s *server) join(ctx, lasting context.Context) error {
	id, err := s.dir.text(serverIDFile, uuid.NewString())
	if err != nil {
		return err
	}
	member, ttl := resource.Member{ID: id, Memory: s.config.Memory, Host: s.listeners.publicHost}, loneLease
	if s.store.Shared() {
		member.Peer, ttl = s.listeners.peer.Addr().String(), replicaLease
	}
	if s.repository, err = resource.Open(lasting, s.store, member, ttl); err != nil {
		return err
	}
	if s.directory, err = providers.OpenAccess(ctx, s.repository); err != nil {
		return err
	}
	d := s.directory
	d.Endpoint, d.Domain = s.listeners.endpoint, s.listeners.domain
	s.peers = peer.New(s.repository, d.ReplicaCA)
	first := client.Connection{
		Endpoint: d.Endpoint, Tenant: d.Tenant, Subscription: d.Subscription, ClientID: d.FirstClient, Secret: d.FirstSecret,
		Proxy: s.listeners.proxyURL,
	}
	ca := s.ca()
	if s.listeners.own != nil && first.Proxy != "" && ca != "" { // the hosts behind the proxy are signed by Aksle's own
		ca += d.LoopbackCA.Cert
	}
	if err := s.dir.publish(first, ca); err != nil {
		return err
	}
	d.OnFirstSecret(func(secret string) {
		first.Secret = secret
		if err := s.dir.publishConnection(first); err != nil {
			slog.Error("aksle env will print the first client's earlier secret until the next start", "cause", err)
		}
	})
	s.connection, err = client.FromDataDir(s.dir.path)
	return err
}

// ca is what verifies the API's certificate, or "" for the system's roots.
func (s *server) ca() string {
	if own := s.listeners.own; own != nil {
		return own.root
	}
	return s.directory.LoopbackCA.Cert
}

// handOver gives up the lease, and goes on answering until other replicas hold this one's clusters.
func (s *server) handOver() {
	s.repository.Lease().Release()
	ctx, cancel := context.WithTimeout(context.Background(), handOverWait)
	defer cancel()
	_, _ = s.repository.Await(ctx, func(view *resource.View) bool {
		others := slices.ContainsFunc(view.List(resource.MemberType, ""), func(r *resource.Record) bool {
			return r.ID.Name() != s.repository.Self()
		})
		return !others || !slices.ContainsFunc(view.List(model.ClusterType, ""), func(r *resource.Record) bool {
			return r.Holder == s.repository.Self() && !r.Pinned
		})
	})
}

// sites returns a function for each listener, which serves it until its context ends.
func (s *server) sites() []func(context.Context) error {
	l := s.listeners
	certificate := l.tlsConfig(s.directory.LoopbackCA)
	sites := []func(context.Context) error{func(ctx context.Context) error { return serveHTTPS(ctx, l.public, certificate, s.router) }}
	if l.private != nil {
		sites = append(sites, func(ctx context.Context) error {
			return serveHTTPS(api.OnPrivateListener(ctx), l.private, certificate, s.router)
		})
	}
	if l.proxy != nil {
		sites = append(sites, s.serveProxy)
	}
	if l.published != nil {
		sites = append(sites, l.published.serve)
	}
	if l.peer != nil {
		sites = append(sites, func(ctx context.Context) error {
			return serveHTTPS(ctx, l.peer, s.peers.TLS, peer.Handler(s.clusters.Dial, s.router))
		})
	}
	return sites
}
