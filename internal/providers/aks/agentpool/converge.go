package agentpool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/hosting"
	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/drain"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var drainBlocked = arm.NewRule("upgrade-drain-blocked", 200, "UpgradeFailed", arm.Reported,
	"A pod is still on its node when the drain timeout passes.")

// run is one run of the reconciler, on an awake cluster.
type run struct {
	*resource.Work
	live *hosting.Instance
}

func (r *run) pool() *model.Pool { return model.PoolOf(r.Record) }

func (r *run) cluster() *model.Cluster {
	return model.ClusterOf(r.Repository.Current().Get(r.Record.ID.Parent()))
}

func (r *run) editState(ctx context.Context, change func(*model.PoolState)) error {
	return r.Update(ctx, func(_ *resource.Tx, record *resource.Record) error {
		resource.EditPrivate(record, change)
		return nil
	})
}

func (r *run) convergeOrRecall(ctx context.Context) error {
	err := cmp.Or(r.converge(ctx), r.reportQuarantined())
	if arm.AsError(err) != nil {
		return cmp.Or(r.recall(ctx), err)
	}
	return err
}

// converge repeats plan, ensure, drain and remove until the pool's nodes are as its record says.
func (r *run) converge(ctx context.Context) error {
	var ensured ensuredMachines
	for first := true; ; first = false {
		var cluster *model.Cluster
		busy := false
		err := r.Update(ctx, func(tx *resource.Tx, record *resource.Record) (err error) {
			cluster = model.ClusterOf(tx.Get(record.ID.Parent()))
			pool := model.PoolOf(record) // of an edited record, so its state is ours to change
			if !first {
				markJoined(pool)
			}
			addresses := &addresser{view: tx.View, cluster: cluster, pool: pool, free: map[string][]block{}}
			if busy, err = (plan{pool.PoolState}).step(pool.PoolSettings, pool.WantedGroups(), addresses.assign); !busy && !first {
				model.ReportBuild(model.Properties(record), pool.Build)
			}
			record.SetPrivate(pool.PoolState)
			return err
		})
		if err != nil || !busy && !first {
			return err
		}
		if err := r.live.Fleet.Ensure(ctx, ensured.changes(cluster, r.pool())); err != nil {
			return StartFailure(err)
		}
		if err := r.retire(ctx, cluster); err != nil {
			return err
		}
	}
}

// ensuredMachines keeps each step of a roll from costing as much as the pool is large. A pool's settings hold for a whole run.
type ensuredMachines struct {
	cluster  *resource.Record
	machines map[int]model.Machine
}

// changes describes the nodes that may differ from those of the step before.
func (e *ensuredMachines) changes(cluster *model.Cluster, pool *model.Pool) []nodes.Node {
	if e.cluster != cluster.Record {
		e.cluster, e.machines = cluster.Record, map[int]model.Machine{}
	}
	return describeMachines(cluster, pool, slices.DeleteFunc(pool.AllMachines(), func(m model.Machine) bool {
		before, known := e.machines[m.Index]
		e.machines[m.Index] = m
		return known && before.Build == m.Build && before.Leaving == m.Leaving && before.Deallocated == m.Deallocated
	}))
}

func markJoined(pool *model.Pool) { pool.Joined, pool.NodesShow = pool.NextIndex, nodeDigest(pool) }

// retire drains and removes the machines that are leaving.
func (r *run) retire(ctx context.Context, cluster *model.Cluster) error {
	pool := r.pool()
	if len(machineNames(pool, model.AfterDrain, model.AtOnce)) == 0 {
		return nil
	}
	options := drain.Options{
		Deadline: time.Now().Add(pool.DrainTimeout), Force: pool.Force && pool.Deleting || time.Now().Before(cluster.ForceUpgradeUntil),
	}
	var stuck []string
	err := options.Run(ctx, r.live.Plane.Client(), machineNames(pool, model.AfterDrain))
	if blocked, ok := errors.AsType[*drain.Error](err); ok {
		if stuck, err = r.stuckNodes(ctx); len(stuck) == 0 && err == nil {
			return drainBlocked.Refuse("",
				"The drain of pool %q timed out after %.0f minutes: %v. Lift the obstacle and send the request again.",
				pool.ID.Name(), pool.DrainTimeout.Minutes(), blocked)
		}
	}
	if err != nil {
		return err
	}
	if err := soak(ctx, pool); err != nil {
		return err
	}
	return r.release(ctx, cluster, stuck)
}

// soak waits after a drain in an upgrade, for as long as the pool asks.
func soak(ctx context.Context, pool *model.Pool) error {
	if !slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return m.Leaving == model.AfterDrain && m.Build != pool.Build }) {
		return nil
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pool.Soak):
		return nil
	}
}

// recall puts the machines whose drain was given up back in service. As on AKS, surge nodes stay until the pool is next put.
func (r *run) recall(ctx context.Context) error {
	if err := drain.Cordon(ctx, r.live.Plane.Client(), machineNames(r.pool(), model.AfterDrain), false); err != nil {
		return err
	}
	return r.editState(ctx, func(state *model.PoolState) {
		for i, m := range state.Machines {
			if m.Leaving == model.AfterDrain {
				// Its node may just have been removed.
				state.Machines[i].Leaving, state.NodesShow = model.Staying, ""
			}
		}
	})
}

// tidy leaves, after an operation that ended halfway, a node for each stored machine and for no other.
func (r *run) tidy(ctx context.Context) error {
	cluster := r.cluster()
	if cluster == nil {
		return nil
	}
	if err := r.recall(ctx); err != nil {
		return err
	}
	if err := r.retire(ctx, cluster); err != nil {
		return err
	}
	if err := r.live.Fleet.Ensure(ctx, describeNodes(cluster, r.pool())); hosting.IsStartFailure(err) {
		return nil // as the operation has reported
	} else if err != nil {
		return err
	}
	return r.Update(ctx, func(_ *resource.Tx, record *resource.Record) error {
		pool := model.PoolOf(record)
		markJoined(pool)
		record.SetPrivate(pool.PoolState)
		return nil
	})
}
