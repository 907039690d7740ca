package agentpool

import (
	"slices"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// roll runs steps to its end, and returns the most and the fewest machines that were in service at once.
func roll(t *testing.T, state *model.PoolState, p arm.Doc, wanted ...model.Group) (most, fewest int) {
	fewest = len(state.Machines)
	for steps := 0; ; steps++ {
		busy, err := plan{state}.step(model.SettingsOf(p), wanted, func(*model.Machine) error { return nil })
		if err != nil || steps > 100 {
			t.Fatalf("after %d steps: %v", steps, err)
		}
		if !busy {
			return most, fewest
		}
		most = max(most, len(state.Machines))
		state.Machines = slices.DeleteFunc(state.Machines, func(m model.Machine) bool { return m.Leaving != model.Staying })
		fewest = min(fewest, len(state.Machines))
	}
}

func TestAnUpgradeKeepsToItsSurge(t *testing.T) {
	for _, c := range []struct {
		settings            string
		before, after       int
		wantMost, wantLeast int
	}{
		{`{"upgradeSettings": {"maxSurge": "10%"}}`, 5, 5, 6, 5},
		{`{"upgradeSettings": {"maxSurge": "50%"}}`, 5, 5, 8, 5},
		{`{"upgradeSettings": {"maxSurge": "99"}}`, 5, 5, 10, 5},
		{`{"upgradeSettings": {"maxSurge": "0", "maxUnavailable": "2"}}`, 5, 5, 5, 3},
		{`{"scaleSetPriority": "Spot"}`, 5, 5, 5, 4},
		{`{"upgradeSettings": {"maxSurge": "1"}}`, 5, 2, 5, 2},
		{`{"upgradeSettings": {"maxSurge": "1"}}`, 2, 5, 6, 2},
		{`{"upgradeSettings": {"maxSurge": "1"}}`, 2, 0, 2, 0},
	} {
		p, _ := arm.ParseDoc([]byte(c.settings))
		p.Set("availabilityZones", []string{"1", "2"})
		state := &model.PoolState{Build: model.Build{Version: "old"}}
		roll(t, state, p, model.Group{Size: "size", Count: c.before})
		state.Build.Version = "new"
		most, fewest := roll(t, state, p, model.Group{Size: "size", Count: c.after})
		inZoneOne := 0
		for _, m := range state.Machines {
			if m.Build.Version != "new" {
				t.Errorf("%+v leaves an old machine", c)
			}
			if m.Zone == "1" {
				inZoneOne++
			}
		}
		if most != c.wantMost || fewest != c.wantLeast || len(state.Machines) != c.after || inZoneOne != (c.after+1)/2 {
			t.Errorf("%+v: most %d, fewest %d, machines %+v", c, most, fewest, state.Machines)
		}
	}
}
