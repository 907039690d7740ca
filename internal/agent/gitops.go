package agent

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/process"
	"github.com/aksle-dev/aksle/internal/source"
)

// A killed agent's successor waits for the lease to run out. One that is stopped hands it back.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// reconcile runs Flux's engine whenever the server has left settings for it in the cluster, until ctx ends. It needs
// no connection to the server.
func (c *Cluster) reconcile(ctx context.Context, fetcher source.Fetcher) {
	lastCause := ""
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := process.Guarded(func() error { return c.reconcileWhileWanted(ctx, fetcher) })
		if err != nil && ctx.Err() == nil && err.Error() != lastCause {
			lastCause = err.Error()
			slog.Warn("cannot reconcile Flux's objects; will keep trying", "cause", err)
		}
	}, retryPeriod)
}

func (c *Cluster) reconcileWhileWanted(ctx context.Context, fetcher source.Fetcher) error {
	cluster, err := flux.Connect(c.config)
	if err != nil {
		return err
	}
	// A watch would retry for ever, and say nothing of missing rights.
	if _, err := setup.Published(ctx, cluster); client.IgnoreNotFound(err) != nil {
		return err
	}
	engine, err := flux.NewEngine(cluster, flux.Options{
		// Read afresh for each pass: a namespace must be confined from the moment that its tenant's objects exist.
		Fetcher: fetcher, Settings: func(ctx context.Context) (setup.Settings, error) { return setup.Published(ctx, cluster) },
		Log: slog.Default(),
	})
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	settings := cache.NewListWatchFromClient(c.client.CoreV1().RESTClient(), "configmaps", setup.EdgeNamespace,
		fields.OneTermEqualSelector("metadata.name", setup.EdgeName))
	var leadErr error
	start := sync.OnceFunc(func() { running.Go(func() { defer cancel(); leadErr = c.lead(ctx, engine) }) })
	_, err = watchtools.UntilWithSync(ctx, settings, &corev1.ConfigMap{}, nil, func(event watch.Event) (bool, error) {
		if event.Type != watch.Deleted {
			start()
			engine.Wake()
		}
		return event.Type == watch.Deleted, nil
	})
	cancel()
	running.Wait()
	return cmp.Or(leadErr, err)
}

// lead runs the engine while no other agent does, and returns once it has stopped. Two may meet in one cluster: during
// a rolling update, or as a standby.
func (c *Cluster) lead(ctx context.Context, engine *flux.Engine) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: setup.EdgeNamespace, Name: setup.EdgeName},
			Client:    c.client.CoordinationV1(), LockConfig: resourcelock.ResourceLockConfig{Identity: uuid.NewString()},
		},
		LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading }, OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	// The lease is handed back only after the engine has stopped.
	campaign, resign := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	var electing sync.WaitGroup
	defer electing.Wait()
	defer resign()
	electing.Go(func() { elector.Run(campaign) })
	select {
	case <-ctx.Done():
		return nil
	case leading := <-elected:
		slog.Info("reconciling Flux's objects")
		leading, stop := context.WithCancel(leading)
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		if engine.Run(leading); ctx.Err() != nil {
			return nil
		}
		return errors.New("the lease could not be renewed")
	}
}
