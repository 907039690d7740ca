package oncluster

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"time"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/kube"
)

const (
	// patience is how long an operation waits for a cluster that does not answer.
	patience = time.Hour
	// ForcedPatience is how long a forced deletion tries to clean up.
	ForcedPatience = 5 * time.Second
)

var clusterSilent = arm.NewRule("extension-agent-silent", 200, "ExtensionOperationFailed", arm.Reported,
	"The cluster does not answer for an hour, for instance because no Arc agent is connected.")

var clusterStopped = arm.NewRule("configuration-cluster-stopped", 400, "OperationNotAllowed", arm.Inferred,
	"A Flux configuration or extension of a stopped cluster is changed.")

// Access is the way to the clusters.
type Access struct {
	Repository *resource.Repository
	// Reach returns an administrator's access to a cluster, which stays awake until the context ends.
	Reach func(ctx context.Context, cluster arm.ID) (*rest.Config, error)
	// SetUpFlux brings a cluster's Flux into line with all its records, which may mean removing it.
	SetUpFlux func(ctx context.Context, id arm.ID, cluster *kube.Cluster) error
}

// Cleanup is part of the private state of every type on a cluster.
type Cleanup struct {
	// Touched is set before the cluster is first changed. Without it there is nothing to undo.
	Touched bool `json:"touched,omitempty"`
	// Forced deletions end even if the cluster cannot be cleaned.
	Forced bool `json:"forced,omitempty"`
}

// setFlag changes a field of Cleanup, and keeps the rest of the state, which only the record's own type knows.
func setFlag(record *resource.Record, name string, value bool) {
	state := map[string]json.RawMessage{}
	maps.Copy(state, *resource.PrivateOf[map[string]json.RawMessage](record))
	state[name] = strconv.AppendBool(nil, value)
	record.SetPrivate(state)
}

func isStopped(cluster *resource.Record) bool {
	return cluster != nil && cluster.Body.Is("properties.powerState.code", "Stopped")
}

// IsAway reports whether a cluster's own resource says that nothing reaches it.
func IsAway(cluster *resource.Record) bool {
	return isStopped(cluster) || cluster.Is(ConnectedClusterType) && !cluster.Body.Is("properties.connectivityStatus", "Connected")
}

// connect returns a client of a cluster that has just answered.
func (s Access) connect(ctx context.Context, id arm.ID) (*kube.Cluster, error) {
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
func (s Access) awaitCluster(ctx context.Context, w *resource.Work) (*kube.Cluster, error) {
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
		if err := s.AwaitChange(ctx, id, seen, 3*time.Second); err != nil {
			return nil, err
		}
	}
}

// AwaitChange pauses until a record is no longer as seen, or for a time.
func (s Access) AwaitChange(ctx context.Context, id arm.ID, seen *resource.Record, limit time.Duration) error {
	pause, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, _ = s.Repository.Await(pause, func(v *resource.View) bool { return v.Get(id) != seen }) // It fails only when the pause ends.
	return ctx.Err()
}

// Touch returns the cluster, having noted that there will be something to undo in it.
func (s Access) Touch(ctx context.Context, w *resource.Work) (*kube.Cluster, error) {
	cluster, err := s.awaitCluster(ctx, w)
	if err != nil || resource.Peek[Cleanup](w.Record).Touched {
		return cluster, err
	}
	return cluster, w.Update(ctx, func(_ *resource.Tx, record *resource.Record) error {
		setFlag(record, "touched", true)
		return nil
	})
}

// Undo cleans the cluster of a deleted record. It leaves alone a cluster whose own resource is
// going: an AKS cluster ends with it, and an Arc cluster must outlive it with its workloads.
func (s Access) Undo(ctx context.Context, w *resource.Work, clean func(context.Context, *kube.Cluster) error) error {
	state, id := resource.Peek[Cleanup](w.Record), w.Record.ID.Parent()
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
		defer time.AfterFunc(ForcedPatience, cancel).Stop()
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
