package faults_test

import (
	"testing"

	"github.com/aksle-dev/aksle/internal/providers/faults"
	a "github.com/aksle-dev/aksle/test/admission"
)

func TestRulesOfFaults(t *testing.T) {
	rig := a.NewRig(t)
	id := rig.Scope().Child("providers", faults.Type, "f")
	rig.ExpectRules(t, "2026-01-01",
		a.Put("fault-invalid", id, `{"properties": {"kind": "flood"}}`),
		a.Put("fault-invalid", id, `{"properties": {"kind": "slow", "duration": "long"}}`),
		a.Put("fault-target", id, `{"properties": {"kind": "zone-down", "zone": "1"}}`),
		a.Put("", id, `{"properties": {"kind": "throttle"}}`),
		a.Put("fault-change", id, `{"properties": {"kind": "throttle", "count": 1}}`),
	)
}
