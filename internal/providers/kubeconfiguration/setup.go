package kubeconfiguration

import (
	"context"
	"slices"
	"sync"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/extension"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/fluxconfig"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

// fluxRecords are those that make a cluster use Flux.
func fluxRecords(view *resource.View, cluster arm.ID) []*resource.Record {
	records := fluxconfig.Of(view, cluster)
	if record := extension.FluxOf(view, cluster); record != nil {
		records = append(records, record)
	}
	return records
}

func isTouched(record *resource.Record) bool {
	return record != nil && resource.Peek[oncluster.Cleanup](record).Touched
}

func usesFlux(view *resource.View, cluster arm.ID) bool {
	return slices.ContainsFunc(fluxRecords(view, cluster), isTouched)
}

// settingsOf says how a cluster's Flux should be set up, and whether it should be at all.
func (s *Service) settingsOf(view *resource.View, cluster arm.ID) (settings setup.Settings, wanted bool) {
	record := extension.FluxOf(view, cluster)
	if !isTouched(record) || record.Deleting {
		record = nil
	}
	current, older := fluxconfig.InUse(view, cluster)
	// The older type of configuration comes without the extension.
	if record != nil || current {
		settings = extension.FluxSettings(record)
	}
	settings.Tenants, settings.AllowLoopback = fluxconfig.Tenants(view, cluster), s.Fetcher.AllowLoopback
	settings.AtEdge = cluster.Names(oncluster.ConnectedClusterType)
	return settings, record != nil || current || older
}

// setUpFlux brings a cluster's Flux into line with its records. Each call reads them once it has its turn, so an older
// state never overwrites a newer.
func (s *Service) setUpFlux(ctx context.Context, id arm.ID, cluster *kube.Cluster) error {
	return s.turns.run(ctx, id, func() error {
		view := s.Repository.Current()
		// An Arc cluster outlives its resource as it is.
		if record := view.Get(id); record == nil || record.Deleting {
			return nil
		}
		settings, wanted := s.settingsOf(view, id)
		if !wanted {
			return setup.Remove(ctx, cluster, settings.AtEdge)
		}
		return setup.Install(ctx, cluster, settings)
	})
}

// turns lets one caller at a time work on each cluster.
type turns struct{ taken sync.Map }

func (t *turns) run(ctx context.Context, cluster arm.ID, work func() error) error {
	mine := make(chan struct{})
	defer close(mine)
	for {
		theirs, taken := t.taken.LoadOrStore(cluster.Key(), mine)
		if !taken {
			defer t.taken.Delete(cluster.Key())
			return work()
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
