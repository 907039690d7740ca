// Package server wires Aksle together, and runs it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/aksle-dev/aksle/internal/aks"
	"github.com/aksle-dev/aksle/internal/api"
	"github.com/aksle-dev/aksle/internal/arc"
	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/neighbours"
	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/reconcile"
	"github.com/aksle-dev/aksle/internal/resource"
	"github.com/aksle-dev/aksle/internal/store"
	"github.com/aksle-dev/aksle/internal/tenancy"
)

// A lone server has nobody to hand over to, so its lease outlasts any pause.
const loneLease = 365 * 24 * time.Hour

// server is one run of the service.
type server struct {
	config    Config
	dir       *dataDir
	listeners *listeners

	store      *store.Store
	repository *resource.Repository
	directory  *tenancy.Directory
	clusters   *aks.Service
	connected  *arc.Service
	router     *router
	providers  []resource.Provider
	// tasks run until the server stops.
	tasks []func(context.Context)
}

// Run serves until ctx ends. It calls ready, with the first client's connection, once requests are answered.
func Run(ctx context.Context, config Config, ready func(client.Connection)) (err error) {
	s := &server{config: config}
	s.config.Memory = cmp.Or(config.Memory, defaultMemory())
	if config.Nodes.Real { // before anything listens
		if err := config.checkExposure(); err != nil {
			return err
		}
	}
	if s.dir, err = openDataDir(config.DataDir); err != nil {
		return err
	}
	defer s.dir.close()
	if s.listeners, err = listen(config); err != nil {
		return err
	}
	defer s.listeners.close()
	key, err := s.dir.key()
	if err != nil {
		return err
	}
	if s.store, err = store.Embed(ctx, s.dir.file(etcdFolder), key); err != nil {
		return err
	}
	defer s.store.Close()
	return s.serve(ctx, ready)
}

func (s *server) serve(ctx context.Context, ready func(client.Connection)) error {
	// The records stay current until all else has stopped.
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	id, err := s.dir.text(serverIDFile, uuid.NewString())
	if err != nil {
		return err
	}
	if s.repository, err = resource.Open(lasting, s.store, resource.Member{ID: id, Memory: s.config.Memory}, loneLease); err != nil {
		return err
	}
	defer s.repository.Lease().Release()
	authority, err := s.dir.authority()
	if err != nil {
		return err
	}
	if err := s.openDirectory(ctx, authority.Cert); err != nil {
		return err
	}
	if err := s.wire(lasting); err != nil {
		return err
	}
	defer s.clusters.Close()
	connection, err := client.FromDataDir(s.dir.path)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, task := range s.tasks {
		group.Go(func() error { task(ctx); return nil })
	}
	certificate := s.listeners.loopbackTLS(authority)
	group.Go(func() error { return serveHTTPS(ctx, s.listeners.public, certificate, s.router) })
	if s.listeners.private != nil {
		group.Go(func() error {
			return serveHTTPS(api.OnPrivateListener(ctx), s.listeners.private, certificate, s.router)
		})
	}
	ready(connection)
	return group.Wait()
}

func (s *server) openDirectory(ctx context.Context, ca string) error {
	first, err := s.dir.firstClient()
	if err != nil {
		return err
	}
	s.directory, err = tenancy.Open(ctx, s.repository, tenancy.FirstClient{Tenant: first.Tenant, Subscription: first.Subscription, ClientID: first.ClientID, Secret: first.Secret})
	if err != nil {
		return err
	}
	s.directory.Endpoint, s.directory.IssuerKeys = s.listeners.endpoint, aks.IssuerKeys
	if first.Tenant != s.directory.Tenant {
		return errors.New(s.dir.file(client.ConnectionFile) + " is not the one that belongs to this data")
	}
	first.Endpoint = s.listeners.endpoint
	return s.dir.publish(first, ca)
}

// wire builds the providers, the front door and the background tasks.
func (s *server) wire(ctx context.Context) error {
	s.router = &router{exact: http.NewServeMux(), mounts: map[string]http.Handler{}}
	s.providers = append(s.directory.Providers(), neighbours.Providers()...)
	if err := s.wireClusters(ctx); err != nil {
		return err
	}
	if err := s.wireArc(); err != nil {
		return err
	}
	if err := s.wireGitOps(); err != nil {
		return err
	}

	catalog := resource.NewCatalog(neighbours.Generic, s.providers...)
	s.directory.Catalog = catalog
	s.directory.SignInRoutes(s.router.handle)
	s.router.handle("GET /readyz", s.serveReady)
	s.router.frontDoor = &api.Server{Repository: s.repository, Catalog: catalog, Gatekeeper: s.directory, MinOperationTime: s.config.MinOperationTime}
	s.tasks = append(s.tasks, s.store.Maintain, func(ctx context.Context) { reconcile.Run(ctx, s.repository, catalog) })
	return nil
}

func (s *server) wireClusters(ctx context.Context) error {
	simulated, err := nodes.NewSimulated(ctx)
	if err != nil {
		return err
	}
	realNodes, err := s.newRealNodes(ctx, simulated)
	if err != nil {
		return err
	}
	// On loopback, whoever uses a kubeconfig is on this machine, and may not have aksle on the PATH.
	tokenCommand := "aksle"
	if executable, err := os.Executable(); err == nil && s.listeners.host.IsLoopback() {
		tokenCommand = executable
	}
	s.clusters = aks.New(aks.Config{
		Repository: s.repository, Store: s.store, Directory: s.directory, Nodes: simulated, RealNodes: realNodes, CreateReal: s.config.Nodes.Real,
		Dir: s.dir.file(ClustersFolder), Tenant: s.directory.Tenant, Endpoint: s.listeners.endpoint,
		ListenHost: s.listeners.host.String(), PrivateHost: s.listeners.privateHost.String(),
		TokenCommand: tokenCommand, Spares: s.config.Spares, Memory: s.config.Memory,
	})
	if err := s.prepareRealNodes(realNodes); err != nil {
		return err
	}
	if err := s.clusters.Sweep(); err != nil {
		return fmt.Errorf("remove the folders of deleted clusters: %w", err)
	}
	s.clusters.OpenPorts()
	s.clusters.IssuerRoutes(s.router.handle)
	s.providers, s.tasks = append(s.providers, s.clusters.Provider()), append(s.tasks, s.clusters.Run)
	return nil
}

func (s *server) serveReady(w http.ResponseWriter, r *http.Request) {
	if _, err := s.repository.Read(r.Context()); err != nil {
		http.Error(w, "the store cannot be read", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}
