package server

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/arc"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/extension"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/privatelink"
	"github.com/aksle-dev/aksle/internal/source"
)

func (s *server) wireGitOps() error {
	catalogue, err := extension.ReadCatalogue(s.config.Extensions)
	if err != nil {
		return err
	}
	gitOps := &kubeconfiguration.Service{
		Repository: s.repository, Reach: s.reach, Tenant: s.directory.Tenant, Catalogue: catalogue,
		// Only callers on this machine may point the server at this machine.
		Fetcher: source.Fetcher{
			AllowLoopback: s.listeners.loopbackOnly && (s.listeners.private == nil || s.listeners.privateHost.IsLoopback()),
		},
	}
	s.clusters.WhileAwake = func(ctx context.Context, id arm.ID, config *rest.Config, _ func() func()) {
		gitOps.Attend(ctx, id, config)
	}
	s.clusters.WakeEvery = kubeconfiguration.WakeEvery
	s.connected.WhileConnected, s.connected.AdmitAgent = gitOps.Attend, privatelink.AdmitAgent
	s.gitOps = gitOps
	return nil
}

// reach returns full rights to a cluster of either kind, which stays awake until ctx ends.
func (s *server) reach(ctx context.Context, cluster arm.ID) (*rest.Config, error) {
	if cluster.Names(arc.ClusterType) {
		return s.connected.RESTConfig(cluster)
	}
	config, release, err := s.clusters.Use(ctx, cluster)
	if err == nil {
		context.AfterFunc(ctx, release)
	}
	return config, err
}
