package fluxconfig

import (
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func TestOnlyACurrentVerdictCounts(t *testing.T) {
	object := func(generation, observed int, status, revision string) arm.Doc {
		return arm.Doc{"metadata": arm.Doc{"generation": generation}, "status": arm.Doc{
			"artifact": arm.Doc{"revision": revision}, "lastAppliedRevision": revision,
			"conditions": []any{arm.Doc{"type": "Ready", "status": status, "observedGeneration": observed}},
		}}.Clone()
	}
	record := resource.NewRecord("/shop", fluxType, arm.Doc{"properties": arm.Doc{"namespace": "apps"}})
	record.SetPrivate(state{Written: map[string]int64{"GitRepository/shop": 1, "Kustomization/shop-all": 2}})
	for name, c := range map[string]struct {
		kustomization arm.Doc
		state, older  string
	}{
		"applied":              {object(2, 2, "True", "new"), compliant, compliant},
		"failed":               {object(2, 2, "False", "old"), nonCompliant, "Noncompliant"},
		"at an earlier commit": {object(2, 2, "True", "old"), pending, "Installed"},
		"of an earlier spec":   {object(2, 1, "False", "new"), pending, "Installed"},
		"seen before a write":  {object(1, 1, "True", "new"), pending, "Installed"},
		"not seen yet":         {nil, pending, "Installed"},
	} {
		r := snapshot{{"GitRepository", "apps", "shop"}: object(1, 1, "True", "new"),
			{"Kustomization", "apps", "shop-all"}: c.kustomization}.report(record)
		older := arm.Doc{}
		showSourceControl(older, r)
		if got := older.Text("properties.complianceStatus.complianceState"); r.state != c.state || got != c.older {
			t.Errorf("%s: %s and %s, want %s and %s", name, r.state, got, c.state, c.older)
		}
	}
}
