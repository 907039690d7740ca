package aks

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/nodes"
)

// Each day, certificates that are due are renewed.
const renewalInterval = 24 * time.Hour

func (s *Service) reconcileCluster(ctx context.Context, w *resource.Work) error {
	w.Again = renewalInterval
	if left := time.Until(time.Unix(clusterOf(w.Record).Boot.Keys.Retired.Until, 0)); left > 0 {
		w.Again = min(w.Again, left)
	}
	switch state := clusterOf(w.Record); {
	case state.Stopped:
		s.host.halt(state.Plane)
		w.OnSuccess = func(_ *resource.Tx, cluster *resource.Record) { properties(cluster).Set("powerState.code", stopped) }
		return nil
	case w.Record.Operation == "" && !state.Furnished:
		s.host.halt(state.Plane) // its create failed or was aborted
		return nil
	case w.Record.Operation == "":
		return s.resume(ctx, w)
	}
	return s.operate(ctx, w)
}

// operate does a cluster's own part of an operation, and waits for its pools' parts.
func (s *Service) operate(ctx context.Context, w *resource.Work) error {
	if err := s.openFrontPort(ctx, w); err != nil {
		return err
	}
	live, release, err := s.host.use(ctx, w.Record.ID, forWork)
	if err != nil {
		return err
	}
	defer release()
	if err := s.settleControlPlane(ctx, w, live); err != nil {
		return err
	}
	if w.Record.State == resource.Creating {
		s.spares.want(clusterOf(w.Record).Boot.Shape)
	}
	return w.AwaitOperations(ctx, clusterOf(w.Record).PoolOperations)
}

// resume brings a cluster back after a restart or a takeover, unless that would put another to sleep.
func (s *Service) resume(ctx context.Context, w *resource.Work) error {
	live, release, err := s.host.use(ctx, w.Record.ID, ifRoom)
	if errors.Is(err, errNoRoom) {
		return w.Update(ctx, func(_ *resource.Tx, cluster *resource.Record) (err error) {
			resource.EditPrivate(cluster, func(state *clusterState) { err = state.issueAccounts() })
			return err
		})
	}
	if err != nil {
		return err
	}
	defer release()
	return s.settleControlPlane(ctx, w, live)
}

// openFrontPort takes another port if a new cluster's is in use. Once a cluster has worked, its port stays.
func (s *Service) openFrontPort(ctx context.Context, w *resource.Work) error {
	err := s.ports.open(w.Record.ID)
	if state := clusterOf(w.Record); err != nil && (state.Applied == 0 || !state.Furnished) {
		return errors.Join(err, w.Update(ctx, func(tx *resource.Tx, cluster *resource.Record) error {
			resource.EditPrivate(cluster, func(state *clusterState) { state.Port = unusedPort(tx.View) })
			return nil
		}))
	}
	return err
}

// settleControlPlane finishes what a running control plane needs, and records that it is as the record says.
func (s *Service) settleControlPlane(ctx context.Context, w *resource.Work, live *instance) error {
	if !clusterOf(w.Record).Furnished {
		// The pools make their nodes meanwhile.
		if err := w.Update(ctx, func(_ *resource.Tx, cluster *resource.Record) error {
			resource.EditPrivate(cluster, func(state *clusterState) { state.Applied = cluster.Generation })
			return nil
		}); err != nil {
			return err
		}
		if err := furnishOnce(ctx, w.Record, live); err != nil {
			return err
		}
	}
	// Nodes show settings of their cluster's, and real ones do not outlive a stop.
	for _, pool := range s.Repository.Current().List(poolType, w.Record.ID) {
		if pool.Operation == "" && !hasBackgroundWork(pool, clusterOf(w.Record)) {
			if err := live.fleet.Ensure(ctx, describeNodes(w.Record, pool)); err != nil {
				return asStartFailure(err)
			}
		}
	}
	return w.Update(ctx, func(_ *resource.Tx, cluster *resource.Record) (err error) {
		resource.EditPrivate(cluster, func(state *clusterState) {
			state.Furnished, state.Applied = true, cluster.Generation
			properties(cluster).Set("currentKubernetesVersion", state.Boot.Version)
			properties(cluster).Set("powerState.code", running)
			err = state.issueAccounts()
		})
		return err
	})
}

func (s *Service) finalizeCluster(ctx context.Context, w *resource.Work) error {
	if err := s.destroyPlane(ctx, w); err != nil {
		return err
	}
	if group := nodeGroupID(w.Record); managedBy(s.Repository.Current().Get(group), w.Record) {
		return w.DeleteOthers(ctx, group)
	}
	return nil
}

// destroyPlane leaves nothing of a cluster's or a spare's control plane.
func (s *Service) destroyPlane(ctx context.Context, w *resource.Work) error {
	plane := clusterOf(w.Record).Plane
	if err := s.host.destroy(plane); err != nil {
		return err
	}
	return s.Store.RemoveTenant(ctx, plane)
}

// asStartFailure makes a component's reason for not starting fail the operation, instead of being retried.
func asStartFailure(err error) error {
	if cause, ok := errors.AsType[controlplane.StartError](err); ok {
		return arm.Errorf(http.StatusInternalServerError, "ControlPlaneStartFailed", "The control plane did not start: %v", cause)
	}
	if cause, ok := errors.AsType[nodes.StartError](err); ok {
		return arm.Errorf(http.StatusInternalServerError, "NodeStartFailed", "A node did not start: %v", cause)
	}
	return err
}
