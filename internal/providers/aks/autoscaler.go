package aks

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/nodes/fit"
)

// autoscaler decides a cluster's autoscaled counts. The pools' reconcilers add and remove the nodes.
type autoscaler struct {
	repository *resource.Repository
	client     kubernetes.Interface
	cluster    *resource.Record
	profile    arm.Doc

	lastAdd, lastDelete time.Time
	unneededSince       map[string]time.Time
}

func (s *Service) autoscale(ctx context.Context, id arm.ID, client kubernetes.Interface) {
	// Like upstream's, it removes nothing for a while after its own start.
	a := &autoscaler{repository: s.Repository, client: client, lastAdd: time.Now()}
	for {
		if _, err := s.Repository.Await(ctx, func(view *resource.View) bool { return len(a.look(view, id)) > 0 }); err != nil {
			return
		}
		// A new interval takes effect at once.
		interval := a.delay("scan-interval")
		pause, cancel := context.WithTimeout(ctx, max(interval, time.Second))
		view, _ := s.Repository.Await(pause, func(view *resource.View) bool { a.look(view, id); return a.delay("scan-interval") != interval })
		cancel()
		if pools := a.look(view, id); len(pools) > 0 {
			if err := a.scan(ctx, pools); err != nil && ctx.Err() == nil {
				slog.Warn("an autoscaler's scan failed", "id", id, "cause", err)
			}
		}
	}
}

// look reads the cluster's settings, and returns the pools that may be resized now.
func (a *autoscaler) look(view *resource.View, id arm.ID) []*resource.Record {
	if a.cluster = view.Get(id); a.cluster == nil || a.cluster.Operation != "" {
		return nil
	}
	a.profile = properties(a.cluster).Object("autoScalerProfile")
	return slices.DeleteFunc(view.List(poolType, id), func(pool *resource.Record) bool {
		return !autoscaled(properties(pool)) || pool.State != resource.Succeeded || wantedGroups(pool) == nil
	})
}

func (a *autoscaler) delay(name string) time.Duration {
	delay, _ := parseDelay(a.profile.Text(name)) // checked on admission
	return delay
}

func (a *autoscaler) number(name string) float64 {
	number, _ := strconv.ParseFloat(a.profile.Text(name), 64) // checked on admission
	return number
}

func (a *autoscaler) scan(ctx context.Context, pools []*resource.Record) error {
	snapshot, err := fit.TakeSnapshot(ctx, a.client)
	if err != nil {
		return err
	}
	// Until the last decision has been carried out, the same pods would ask for the same nodes again.
	for _, pool := range pools {
		arriving := time.Since(a.lastAdd) < time.Minute && slices.ContainsFunc(machineNames(pool, staying), snapshot.Lacks)
		if arriving || hasBackgroundWork(pool, clusterOf(a.cluster)) {
			return nil
		}
	}
	if grew, err := a.scaleUp(ctx, snapshot, slices.Clone(pools)); grew || err != nil {
		a.lastAdd = time.Now()
		return err
	}
	return a.scaleDown(ctx, snapshot, pools)
}

func (a *autoscaler) scaleUp(ctx context.Context, snapshot *fit.Snapshot, pools []*resource.Record) (grew bool, err error) {
	pending := slices.DeleteFunc(snapshot.Pending, func(pod *corev1.Pod) bool {
		return time.Since(pod.CreationTimestamp.Time) < a.delay("new-pod-scale-up-delay")
	})
	rand.Shuffle(len(pools), func(i, j int) { pools[i], pools[j] = pools[j], pools[i] })
	for len(pending) > 0 && err == nil {
		best, growth := -1, fit.Growth{}
		for i, pool := range pools {
			p := properties(pool)
			if option := snapshot.Grow(pending, a.templates(pool), p.Int("maxCount")-p.Int("count")); option.Nodes > 0 && (best < 0 || a.prefers(option, growth)) {
				best, growth = i, option
			}
		}
		if best < 0 {
			break
		}
		grew, err = true, a.resize(ctx, pools[best], growth.Nodes, nil)
		pools = slices.Delete(pools, best, best+1)
		pending = slices.DeleteFunc(pending, func(pod *corev1.Pod) bool { return slices.Contains(growth.Placed, pod) })
	}
	return grew, err
}

func (a *autoscaler) prefers(option, other fit.Growth) bool {
	switch a.profile.Text("expander") {
	case "least-waste":
		return option.Waste < other.Waste
	case "most-pods":
		return len(option.Placed) > len(other.Placed)
	}
	return false
}

// templates describes the node that a pool would add in each of its zones.
func (a *autoscaler) templates(pool *resource.Record) (templates []*corev1.Node) {
	zones, state := properties(pool).Texts("availabilityZones"), poolOf(pool)
	if len(zones) == 0 {
		zones = []string{""}
	}
	for _, zone := range zones {
		m := machine{Index: state.NextIndex, Build: state.Build, Size: properties(pool).Text("vmSize"), Zone: zone}
		templates = append(templates, describeNode(a.cluster, pool, m).Object())
	}
	return templates
}

func (a *autoscaler) scaleDown(ctx context.Context, snapshot *fit.Snapshot, pools []*resource.Record) error {
	rules := fit.Shrink{
		Utilization:    a.number("scale-down-utilization-threshold"),
		KeepSystemPods: a.profile.Is("skip-nodes-with-system-pods", "true"), KeepLocalStorage: a.profile.Is("skip-nodes-with-local-storage", "true"),
	}
	now, unneeded := time.Now(), map[string]time.Time{}
	resting := now.Sub(a.lastAdd) < a.delay("scale-down-delay-after-add") || now.Sub(a.lastDelete) < a.delay("scale-down-delay-after-delete")
	budget := int(a.number("max-empty-bulk-delete"))
	defer func() { a.unneededSince = unneeded }()
	for _, pool := range pools {
		var leaving []string
		spare := properties(pool).Int("count") - properties(pool).Int("minCount")
		for _, name := range snapshot.EmptiestFirst(machineNames(pool, staying)) {
			if spare <= 0 || !snapshot.TryRemove(name, rules) {
				continue
			}
			spare--
			unneeded[name] = cmp.Or(a.unneededSince[name], now)
			if !resting && budget > 0 && now.Sub(unneeded[name]) >= a.delay("scale-down-unneeded-time") {
				leaving, budget = append(leaving, name), budget-1
			}
		}
		if len(leaving) > 0 {
			a.lastDelete = now
			if err := a.resize(ctx, pool, -len(leaving), leaving); err != nil {
				return err
			}
		}
	}
	return nil
}

// resize changes a pool's count without an operation, so that it holds up no user's request.
func (a *autoscaler) resize(ctx context.Context, seen *resource.Record, by int, leaving []string) error {
	return a.repository.Update(ctx, func(tx *resource.Tx) error {
		pool, cluster := tx.Get(seen.ID), tx.Get(seen.ID.Parent())
		if pool == nil || pool.UID != seen.UID || pool.Generation != seen.Generation || cluster.Operation != "" || cluster.Holder != a.repository.Self() {
			return nil // the next scan sees what has changed
		}
		pool = tx.Edit(pool.ID)
		properties(pool).Set("count", properties(pool).Int("count")+by)
		resource.EditPrivate(pool, func(state *poolState) {
			for i, m := range state.Machines {
				if slices.Contains(leaving, machineName(pool, m)) {
					state.Machines[i].Leaving = afterDrain
				}
			}
		})
		pool.Generation++
		return nil
	})
}
