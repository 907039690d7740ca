package aks

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
)

// roll runs planStep to its end, and returns the most and the fewest machines that were in service at once.
func roll(t *testing.T, state *poolState, p arm.Doc, wanted ...group) (most, fewest int) {
	fewest = len(state.Machines)
	for steps := 0; ; steps++ {
		busy, err := planStep(state, p, wanted, func(*machine) error { return nil })
		if err != nil || steps > 100 {
			t.Fatalf("after %d steps: %v", steps, err)
		}
		if !busy {
			return most, fewest
		}
		most = max(most, len(state.Machines))
		state.Machines = slices.DeleteFunc(state.Machines, func(m machine) bool { return m.Leaving != staying })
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
		state := &poolState{Build: build{Version: "old"}}
		roll(t, state, p, group{"size", c.before})
		state.Build.Version = "new"
		most, fewest := roll(t, state, p, group{"size", c.after})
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

func TestSizes(t *testing.T) {
	for name, want := range map[string]string{
		"Standard_DS2_v2": "2 7 0 false 86", "standard_d4ds_v5": "4 16 0 false 150", "Standard_D4lds_v5": "4 8 0 false 150",
		"Standard_D8ps_v6": "8 32 0 true 0", "Standard_E32-8s_v3": "8 256 0 false 800", "Standard_B2s": "2 4 0 false 30",
		"Standard_B4ms": "4 16 0 false 30", "Standard_F72s_v2": "72 144 0 false 1152", "Standard_A2m_v2": "2 16 0 false 0",
		"Standard_D13_v2_Promo": "8 56 0 false 0", "Standard_NC64as_T4_v3": "64 448 4 false 1408", "Standard_NC12": "12 112 2 false 0",
		"Standard_D3_v3": "", "Standard_Q2_v1": "", "D2s_v3": "", "Standard_E4-8s_v3": "", "Standard_D0_v5": "",
	} {
		got := ""
		if size, ok := parseSize(name); ok {
			got = fmt.Sprint(size.cores, size.memoryGiB, size.gpus, size.arm, size.localGB)
		}
		if got != want {
			t.Errorf("%s: cores, GiB, GPUs, Arm and local GB are %q, want %q", name, got, want)
		}
	}
}

func TestAuthorizedRanges(t *testing.T) {
	for _, c := range []struct {
		ranges            []string
		caller            string
		loopbackOnly      bool
		admitted, excused bool
	}{
		{nil, "198.51.100.1", false, true, false},
		{[]string{"198.51.100.0/24"}, "198.51.100.1", false, true, false},
		{[]string{"198.51.100.2"}, "198.51.100.1", false, false, false},
		{[]string{"198.51.100.0/24"}, "127.0.0.1", false, false, false},
		{[]string{"198.51.100.0/24"}, "127.0.0.1", true, true, true},
		{[]string{"198.51.100.0/24", "127.0.0.2/32"}, "127.0.0.1", true, false, false},
	} {
		if admitted, excused := authorized(c.ranges, netip.MustParseAddr(c.caller), c.loopbackOnly); admitted != c.admitted || excused != c.excused {
			t.Errorf("%+v: admitted %t, excused %t", c, admitted, excused)
		}
	}
}
