package aks

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// wantedGroups is what a pool should have now, which is nothing when it is stopped or being deleted.
func wantedGroups(pool *resource.Record) []group {
	if pool.Deleting || properties(pool).Is("powerState.code", stopped) {
		return nil
	}
	return groupsOf(properties(pool))
}

// planStep takes the next step from a pool's machines towards the wanted ones: it adds some, or marks some
// as leaving. Scaling, surge and replacement all come from repeating it, so a crash can resume anywhere.
// It reports whether there is work to do.
func planStep(state *poolState, p arm.Doc, wanted []group, add func(*machine) error) (bool, error) {
	if slices.ContainsFunc(state.Machines, func(m machine) bool { return m.Leaving != staying }) {
		return true, nil
	}
	busy := false
	for _, g := range wanted {
		members := state.membersOf(g.size, len(wanted) == 1)
		stale := 0
		for _, i := range members {
			if state.isStale(state.Machines[i], g.size) {
				stale++
			}
		}
		extra, unavailable := surge(p, g.count)
		leaving := len(members) - g.count
		if missing := g.count + min(extra, stale, g.count) - len(members); missing > 0 && leaving <= 0 {
			if err := state.grow(g.size, p.Texts("availabilityZones"), missing, add); err != nil {
				return false, err
			}
			busy = true
			continue
		}
		if leaving == 0 {
			leaving = min(unavailable, stale)
		}
		for _, i := range state.leavingFirst(members, g.size)[:leaving] {
			state.Machines[i].Leaving, busy = afterDrain, true
		}
	}
	if busy || len(wanted) == 1 {
		return busy, nil
	}
	// Sizes that are no longer wanted go last, when their pods have somewhere to move.
	for i, m := range state.Machines {
		if !slices.ContainsFunc(wanted, func(g group) bool { return arm.Same(g.size, m.Size) }) {
			state.Machines[i].Leaving, busy = afterDrain, true
		}
	}
	return busy, nil
}

// membersOf returns the indexes of a group's machines. A pool's only group has all of them, so that a new size is rolled in.
func (p *poolState) membersOf(size string, only bool) (members []int) {
	for i, m := range p.Machines {
		if only || arm.Same(m.Size, size) {
			members = append(members, i)
		}
	}
	return members
}

func (p *poolState) isStale(m machine, size string) bool {
	return m.Build != p.Build || !arm.Same(m.Size, size)
}

// leavingFirst orders machines for removal: the stale, oldest first, and then the newest.
func (p *poolState) leavingFirst(members []int, size string) []int {
	rank := func(i int) int {
		if p.isStale(p.Machines[i], size) {
			return i - 2*len(p.Machines)
		}
		return -i
	}
	return slices.SortedFunc(slices.Values(members), func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
}

// grow adds machines, each in the zone that has the fewest that will stay.
func (p *poolState) grow(size string, zones []string, count int, add func(*machine) error) error {
	if len(zones) > 0 {
		if zones = slices.DeleteFunc(zones, func(zone string) bool { return slices.Contains(p.DownZones, zone) }); len(zones) == 0 {
			return arm.Errorf(http.StatusOK, "ZonalAllocationFailed", "No node can be added: all of the pool's zones, %v, are down.", p.DownZones)
		}
	}
	inZone := map[string]int{}
	for _, m := range p.Machines {
		if m.Build == p.Build {
			inZone[m.Zone]++
		}
	}
	for range count {
		m := machine{Index: p.NextIndex, Build: p.Build, Size: size}
		if len(zones) > 0 {
			m.Zone = slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(inZone[a], inZone[b]) })
			inZone[m.Zone]++
		}
		if err := add(&m); err != nil {
			return err
		}
		p.Machines = append(p.Machines, m)
		p.NextIndex++
	}
	return nil
}
