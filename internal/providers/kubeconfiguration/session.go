package kubeconfiguration

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/extension"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/fluxconfig"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

// restoreEvery is how often a configuration's objects are compared with what was written.
const restoreEvery = 5 * time.Second

// Attend runs a Flux engine on a cluster whenever that uses Flux, and copies what
// it finds into the records. It returns once the context has ended and the engine has stopped.
func (s *Service) Attend(ctx context.Context, cluster arm.ID, config *rest.Config) {
	for {
		if _, err := s.Repository.Await(ctx, func(v *resource.View) bool { return usesFlux(v, cluster) }); err != nil || ctx.Err() != nil {
			return
		}
		if err := (&session{Service: s, cluster: cluster}).serve(ctx, config); err != nil && ctx.Err() == nil {
			slog.Warn("GitOps will try the cluster again", "id", cluster, "cause", err)
			_ = s.access().AwaitChange(ctx, cluster, s.Repository.Current().Get(cluster), 3*time.Second) // The loop ends with the context.
		}
	}
}

// WakeEvery says how long a cluster may sleep before Flux has work in it, or 0 for ever.
func WakeEvery(view *resource.View, cluster arm.ID) time.Duration {
	if !usesFlux(view, cluster) {
		return 0
	}
	return max(fluxconfig.ShortestInterval(view, cluster), time.Minute)
}

// fluxRecords are those that make a cluster use Flux.
func fluxRecords(view *resource.View, cluster arm.ID) []*resource.Record {
	records := fluxconfig.Of(view, cluster)
	if record := extension.FluxOf(view, cluster); record != nil {
		records = append(records, record)
	}
	return records
}

func usesFlux(view *resource.View, cluster arm.ID) bool {
	return slices.ContainsFunc(fluxRecords(view, cluster), func(r *resource.Record) bool {
		return resource.Peek[oncluster.Cleanup](r).Touched
	})
}

// session is one run of an engine on one cluster.
type session struct {
	*Service
	cluster arm.ID
}

// serve returns once the cluster no longer uses Flux.
func (s *session) serve(ctx context.Context, config *rest.Config) error {
	cluster, err := flux.Connect(config)
	if err != nil {
		return err
	}
	if err := flux.InstallDefinitions(ctx, cluster); err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	raise := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	engine, err := flux.NewEngine(cluster,
		flux.Options{Fetcher: s.Fetcher, Confined: s.confined, Changed: raise, Log: slog.With("id", s.cluster)})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	enforced := extension.EnforcesTenancy(s.Repository.Current(), s.cluster)
	running.Go(func() { engine.Run(ctx) })
	running.Go(func() { s.watchRecords(ctx, raise) })
	ticker := time.NewTicker(restoreEvery)
	defer ticker.Stop()
	for usesFlux(s.Repository.Current(), s.cluster) {
		restore := false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			restore = true
		case <-changed:
			time.Sleep(20 * time.Millisecond) // A burst of changes becomes one write.
		}
		if now := extension.EnforcesTenancy(s.Repository.Current(), s.cluster); now != enforced {
			enforced = now
			engine.Wake()
		}
		if objects, complete := engine.Objects(); complete {
			s.configurations().Record(ctx, s.cluster, objects, restore)
		}
	}
	return nil
}

func (s *session) watchRecords(ctx context.Context, changed func()) {
	var seen []*resource.Record
	_, _ = s.Repository.Await(ctx, func(v *resource.View) bool { // It ends only with the context.
		if now := fluxRecords(v, s.cluster); !slices.Equal(now, seen) {
			seen = now
			changed()
		}
		return false
	})
}

// confined keeps a namespace-scoped configuration within its namespace, whatever the extension says.
func (s *session) confined(namespace string) bool {
	view := s.Repository.Current()
	return extension.EnforcesTenancy(view, s.cluster) || slices.Contains(fluxconfig.Tenants(view, s.cluster), namespace)
}
