package aks

import (
	"net/http"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Outages changes pools for the faults that a user injects.
type Outages struct{}

// poolsForOutage returns a running cluster's pools. Outages are simulated, so real nodes have none.
func poolsForOutage(tx *resource.Tx, id arm.ID) ([]*resource.Record, error) {
	switch cluster := tx.Get(id); {
	case !cluster.Is(ClusterType):
		return nil, arm.Invalid("properties.scope", "There is no AKS cluster %s.", id)
	case clusterOf(cluster).RealNodes:
		return nil, arm.Errorf(http.StatusBadRequest, "NotImplemented", "Only simulated nodes can be taken down, and %q has real ones.", id.Name())
	default:
		return poolsOf(tx.View, id), nil
	}
}

// disturb changes a pool's state, and begins the operation that brings its nodes in line.
func disturb(tx *resource.Tx, id arm.ID, change func(p arm.Doc, state *poolState)) ([]string, error) {
	if _, err := editParent(&resource.Write{Tx: tx, Request: resource.Request{ID: id}}); err != nil {
		return nil, err
	}
	pool := tx.Edit(id)
	if pool.Operation != "" {
		return nil, busyPool.Refuse("", "The pool %q is %s. Wait for that to end, or abort it.", id.Name(), pool.State)
	}
	resource.EditPrivate(pool, func(state *poolState) { change(properties(pool), state) })
	pool.State = resource.Updating
	tx.Delegate(pool, "write", "/a fault")
	return []string{pool.Operation}, nil
}

func findSpotNode(tx *resource.Tx, cluster arm.ID, node string, down bool) (pool *resource.Record, index int, err error) {
	pools, err := poolsForOutage(tx, cluster)
	for _, pool := range pools {
		for i, m := range poolOf(pool).Machines {
			if isSpot(properties(pool)) && m.Deallocated == down && (node == "" || node == machineName(pool, m)) {
				return pool, i, nil
			}
		}
	}
	return nil, 0, err
}

// EvictSpot takes a node away without a drain. By its pool's policy it is deleted, or stays behind, not ready.
func (Outages) EvictSpot(tx *resource.Tx, cluster arm.ID, node string) (string, []string, error) {
	pool, index, err := findSpotNode(tx, cluster, node, false)
	if pool == nil {
		if err == nil {
			err = arm.Invalid("properties.node", "The cluster %q has no such running Spot node.", cluster.Name())
		}
		return "", nil, err
	}
	name := machineName(pool, poolOf(pool).Machines[index])
	operations, err := disturb(tx, pool.ID, func(p arm.Doc, state *poolState) {
		if m := &state.Machines[index]; p.Is("scaleSetEvictionPolicy", "Deallocate") {
			m.Deallocated = true
		} else {
			m.Leaving = atOnce
			shrink(p, m.Size)
			settleCount(&poolChange{change: change{p: p}, cluster: arm.Doc{}})
		}
	})
	return name, operations, err
}

// RestoreSpot starts a deallocated node again, if it is still there.
func (Outages) RestoreSpot(tx *resource.Tx, cluster arm.ID, node string) ([]string, error) {
	pool, index, _ := findSpotNode(tx, cluster, node, true) // a cluster that was made anew has nothing to restore
	if pool == nil {
		return nil, nil
	}
	return disturb(tx, pool.ID, func(_ arm.Doc, state *poolState) { state.Machines[index].Deallocated = false })
}

// SetZone makes a zone's nodes unreachable, and keeps new ones out of it, or ends that.
func (Outages) SetZone(tx *resource.Tx, cluster arm.ID, zone string, down bool) (operations []string, err error) {
	pools, err := poolsForOutage(tx, cluster)
	if err != nil && down {
		return nil, err
	}
	for _, pool := range pools {
		if !slices.Contains(properties(pool).Texts("availabilityZones"), zone) || slices.Contains(poolOf(pool).DownZones, zone) == down {
			continue
		}
		begun, err := disturb(tx, pool.ID, func(_ arm.Doc, state *poolState) {
			if state.DownZones = slices.DeleteFunc(state.DownZones, func(z string) bool { return z == zone }); down {
				state.DownZones = append(state.DownZones, zone)
			}
		})
		if err != nil {
			return nil, err
		}
		operations = append(operations, begun...)
	}
	if down && len(operations) == 0 {
		return nil, arm.Invalid("properties.zone", "No pool of %q is up in zone %q. Zones are numbers, as in availabilityZones.", cluster.Name(), zone)
	}
	return operations, nil
}
