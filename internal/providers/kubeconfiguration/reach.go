package kubeconfiguration

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux"
)

const (
	// patience is how long an operation waits for a cluster that does not answer.
	patience = time.Hour
	// forcedPatience is how long a forced deletion tries to clean up.
	forcedPatience = 5 * time.Second
)

var clusterSilent = arm.NewRule("extension-agent-silent", 200, "ExtensionOperationFailed", arm.Reported,
	"The cluster does not answer for an hour, for instance because no Arc agent is connected.")

var clusterStopped = arm.NewRule("configuration-cluster-stopped", 400, "OperationNotAllowed", arm.Inferred,
	"A Flux configuration or extension of a stopped cluster is changed.")

func isStopped(cluster *resource.Record) bool {
	return cluster != nil && cluster.Body.Is("properties.powerState.code", "Stopped")
}

// isAway reports whether a cluster's own resource says that nothing reaches it.
func isAway(cluster *resource.Record) bool {
	return isStopped(cluster) || cluster.Is(connectedClusterType) && !cluster.Body.Is("properties.connectivityStatus", "Connected")
}

// connect returns a client of a cluster that has just answered.
func (s *Service) connect(ctx context.Context, id arm.ID) (*flux.Cluster, error) {
	config, err := s.Reach(ctx, id)
	if err != nil {
		return nil, err
	}
	cluster, err := flux.Connect(config)
	if err != nil {
		return nil, err
	}
	return cluster, cluster.Ping(ctx)
}

// awaitCluster waits for the cluster of the record being worked on.
func (s *Service) awaitCluster(ctx context.Context, w *resource.Work) (*flux.Cluster, error) {
	id := w.Record.ID.Parent()
	for {
		seen := s.Repository.Current().Get(id)
		cluster, err := s.connect(ctx, id)
		if err == nil {
			return cluster, nil
		}
		if operation := s.Repository.Current().Operation(w.Record.Operation); operation != nil && time.Since(operation.Start) > patience {
			return nil, clusterSilent.Refuse("", "The cluster %q has not answered for an hour: %v.", id.Name(), err)
		}
		if err := s.awaitChange(ctx, id, seen, 3*time.Second); err != nil {
			return nil, err
		}
	}
}

// awaitChange pauses until a record is no longer as seen, or for a time.
func (s *Service) awaitChange(ctx context.Context, id arm.ID, seen *resource.Record, limit time.Duration) error {
	pause, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, _ = s.Repository.Await(pause, func(v *resource.View) bool { return v.Get(id) != seen }) // It fails only when the pause ends.
	return ctx.Err()
}

// touch returns the cluster, having noted that there will be something to undo in it.
func (s *Service) touch(ctx context.Context, w *resource.Work) (*flux.Cluster, error) {
	cluster, err := s.awaitCluster(ctx, w)
	if err != nil || resource.Peek[private](w.Record).Touched {
		return cluster, err
	}
	return cluster, w.Update(ctx, func(_ *resource.Tx, record *resource.Record) error {
		resource.EditPrivate(record, func(p *private) { p.Touched = true })
		return nil
	})
}

// undo cleans the cluster of a deleted record. It leaves alone a cluster whose own resource is
// going: an AKS cluster ends with it, and an Arc cluster must outlive it with its workloads.
func (s *Service) undo(ctx context.Context, w *resource.Work, clean func(context.Context, *flux.Cluster) error) error {
	state, id := resource.Peek[private](w.Record), w.Record.ID.Parent()
	if !state.Touched {
		return nil
	}
	needed, cancel := context.WithCancel(ctx)
	defer cancel()
	going := func(v *resource.View) bool { return v.Get(id) == nil || v.Get(id).Deleting }
	if going(s.Repository.Current()) {
		return nil
	}
	go func() {
		_, _ = s.Repository.Await(needed, going) // It fails only once cancelled.
		cancel()
	}()
	if state.Forced {
		defer time.AfterFunc(forcedPatience, cancel).Stop()
	}
	cluster, err := s.awaitCluster(needed, w)
	if err == nil {
		err = clean(needed, cluster)
	}
	if state.Forced || going(s.Repository.Current()) {
		return ctx.Err()
	}
	return err
}

func ensureNamespace(ctx context.Context, cluster *flux.Cluster, name string) error {
	err := cluster.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	if client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return nil
}
