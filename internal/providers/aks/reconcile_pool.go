package aks

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/nodes/drain"
)

const defaultDrainMinutes = 30

var drainBlocked = arm.NewRule("upgrade-drain-blocked", 200, "UpgradeFailed", arm.Reported, "A pod is still on its node when the drain timeout passes.")

func (s *Service) reconcilePool(ctx context.Context, w *resource.Work) error {
	cluster, err := s.awaitControlPlane(ctx, w.Record)
	if err != nil || cluster == nil {
		return err
	}
	pool := w.Record
	if pool.Operation == "" && !hasBackgroundWork(pool, clusterOf(cluster)) {
		return nil
	}
	live, release, err := s.host.use(ctx, cluster.ID, forWork)
	if err != nil {
		return err
	}
	defer release()
	if pool.Operation == "" && pool.State != resource.Succeeded {
		return recall(ctx, w, live) // the rest waits for the user's next request
	}
	if pool.Operation != "" {
		w.OnSuccess = func(_ *resource.Tx, pool *resource.Record) { reportBuild(properties(pool), poolOf(pool).Build) }
	}
	err = s.converge(ctx, w, live)
	if arm.AsError(err) == nil {
		return err
	}
	if recallErr := recall(ctx, w, live); recallErr != nil || pool.Operation != "" {
		return cmp.Or(recallErr, err)
	}
	slog.Warn("the autoscaler could not resize a pool", "pool", pool.ID, "cause", err)
	return w.Update(ctx, func(_ *resource.Tx, pool *resource.Record) error {
		properties(pool).Set("count", len(poolOf(pool).Machines))
		return nil
	})
}

// awaitControlPlane returns the pool's cluster once its own part of a running operation is done, or nil if it is going away.
func (s *Service) awaitControlPlane(ctx context.Context, pool *resource.Record) (*resource.Record, error) {
	var cluster *resource.Record
	_, err := s.Repository.Await(ctx, func(view *resource.View) bool {
		cluster = view.Get(pool.ID.Parent())
		return cluster == nil || cluster.Deleting || cluster.Operation == "" || clusterOf(cluster).Applied == cluster.Generation
	})
	if cluster != nil && cluster.Deleting {
		// The pool's own deletion is about to overtake this work, which must not succeed before.
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return cluster, err
}

// hasBackgroundWork is true when the autoscaler has changed the pool, or an ended operation left nodes cordoned.
func hasBackgroundWork(pool *resource.Record, cluster *clusterState) bool {
	if cluster.Stopped || !cluster.Furnished {
		return false
	}
	state := resource.PrivateOf[poolState](pool)
	if pool.State != resource.Succeeded {
		return len(machineNames(pool, afterDrain)) > 0
	}
	busy, _ := planStep(state, properties(pool), wantedGroups(pool), func(*machine) error { return nil })
	return busy
}

func (s *Service) finalizePool(ctx context.Context, w *resource.Work) error {
	cluster := s.Repository.Current().Get(w.Record.ID.Parent())
	if cluster.Deleting || len(poolOf(w.Record).Machines) == 0 {
		return nil
	}
	live, release, err := s.host.use(ctx, cluster.ID, forWork)
	if err != nil {
		return err
	}
	defer release()
	if err = s.converge(ctx, w, live); arm.AsError(err) != nil {
		return cmp.Or(recall(ctx, w, live), err)
	}
	return err
}

// converge repeats plan, ensure, drain and remove until the pool's nodes are as its record says.
func (s *Service) converge(ctx context.Context, w *resource.Work, live *instance) error {
	for first := true; ; first = false {
		var cluster *resource.Record
		busy := false
		if err := w.Update(ctx, func(tx *resource.Tx, pool *resource.Record) (err error) {
			cluster = tx.Get(pool.ID.Parent())
			resource.EditPrivate(pool, func(state *poolState) {
				if !first {
					state.Joined = state.NextIndex
				}
				busy, err = planStep(state, properties(pool), wantedGroups(pool), newAddresser(tx.View, cluster, pool).assign)
			})
			return err
		}); err != nil || !busy && !first {
			return err
		}
		if err := live.fleet.Ensure(ctx, describeNodes(cluster, w.Record)); err != nil {
			return asStartFailure(err)
		}
		if err := retire(ctx, w, live, cluster); err != nil {
			return err
		}
	}
}

func machineNames(pool *resource.Record, departures ...departure) (names []string) {
	for _, m := range poolOf(pool).Machines {
		if slices.Contains(departures, m.Leaving) {
			names = append(names, machineName(pool, m))
		}
	}
	return names
}

// retire drains and removes the machines that are leaving.
func retire(ctx context.Context, w *resource.Work, live *instance, cluster *resource.Record) error {
	pool, leaving := w.Record, machineNames(w.Record, afterDrain, atOnce)
	if len(leaving) == 0 {
		return nil
	}
	minutes := cmp.Or(properties(pool).Int("upgradeSettings.drainTimeoutInMinutes"), defaultDrainMinutes)
	options := drain.Options{Deadline: time.Now().Add(time.Duration(minutes) * time.Minute), Force: poolOf(pool).Force && pool.Deleting || forcesUpgrade(cluster)}
	err := options.Run(ctx, live.plane.Client(), machineNames(pool, afterDrain))
	if blocked, ok := errors.AsType[*drain.Error](err); ok {
		return drainBlocked.Refuse("", "The drain of pool %q timed out after %d minutes: %v. Lift the obstacle and send the request again.", pool.ID.Name(), minutes, blocked)
	}
	if err == nil {
		err = soak(ctx, pool)
	}
	if err == nil {
		err = live.fleet.Remove(ctx, leaving)
	}
	if err != nil {
		return err
	}
	return w.Update(ctx, func(_ *resource.Tx, pool *resource.Record) error {
		resource.EditPrivate(pool, func(state *poolState) {
			state.Machines = slices.DeleteFunc(state.Machines, func(m machine) bool { return m.Leaving != staying })
		})
		return nil
	})
}

func forcesUpgrade(cluster *resource.Record) bool {
	settings := properties(cluster).Object("upgradeSettings.overrideSettings")
	until, err := time.Parse(time.RFC3339, settings.Text("until"))
	return settings.Bool("forceUpgrade") && err == nil && time.Now().Before(until)
}

// soak waits after a drain in an upgrade, for as long as the pool asks.
func soak(ctx context.Context, pool *resource.Record) error {
	state := poolOf(pool)
	if !slices.ContainsFunc(state.Machines, func(m machine) bool { return m.Leaving == afterDrain && m.Build != state.Build }) {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Duration(properties(pool).Int("upgradeSettings.nodeSoakDurationInMinutes")) * time.Minute):
		return nil
	}
}

// recall puts the machines whose drain was given up back in service. As on AKS, surge nodes stay until the pool is next put.
func recall(ctx context.Context, w *resource.Work, live *instance) error {
	if err := drain.Cordon(ctx, live.plane.Client(), machineNames(w.Record, afterDrain), false); err != nil {
		return err
	}
	return w.Update(ctx, func(_ *resource.Tx, pool *resource.Record) error {
		resource.EditPrivate(pool, func(state *poolState) {
			for i := range state.Machines {
				if state.Machines[i].Leaving == afterDrain {
					state.Machines[i].Leaving = staying
				}
			}
		})
		return nil
	})
}
