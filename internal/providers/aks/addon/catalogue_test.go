package addon

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var plain = part.Facts{Version: "1.36.5"}

func TestWhatIsInstalledCanBeRemoved(t *testing.T) {
	facts := plain
	facts.GatewayAPI, facts.DefaultNodePools, facts.Network.DNS = true, true, netip.MustParseAddr("10.0.0.10")
	facts.Mesh, facts.Routing = &model.Mesh{Revisions: []string{"asm-1-30"}, ExternalGateway: true}, &model.Routing{Istio: true}
	owners := map[string]string{}
	for _, addon := range catalogue {
		parts := addon.Parts(facts)
		for _, workload := range parts.Workloads {
			parts.Objects = append(append(parts.Objects, workload.Object()), workload.Accessories()...)
		}
		objects, err := objectsOf(addon.Name, parts)
		if err != nil || len(objects) == 0 {
			t.Fatalf("%s has %d objects: %v", addon.Name, len(objects), err)
		}
		for _, o := range objects {
			if !slices.Contains(slices.Concat(prunedKinds...), [2]string{o.GetAPIVersion(), o.GetKind()}) {
				t.Errorf("%s installs a %s, which is never pruned", addon.Name, o.GetKind())
			}
			if other := owners[identityOf(o)]; other != "" {
				t.Errorf("%s and %s both install the %s", other, addon.Name, identityOf(o))
			}
			owners[identityOf(o)] = addon.Name
		}
	}
}

func TestASpareHasWhatADefaultClusterWants(t *testing.T) {
	created := plain
	created.DefaultNodePools = true
	created.Network = model.Network{Plugin: "azure", Policy: "none", Dataplane: "azure", Overlay: true}
	_, installed := wanted(plain)
	if Due(created, installed) || len(Notices(created)) > 0 {
		t.Errorf("a default cluster changes %v, and has the notices %v", Begun(created, installed), Notices(created))
	}
}

func TestAnUnfinishedChangeIsDueEvenIfTakenBack(t *testing.T) {
	_, installed := wanted(plain)
	for name, change := range map[string]func(*part.Facts){
		"on": func(f *part.Facts) { f.KEDA = true }, "off": func(f *part.Facts) { f.NoFiles = true },
		"changed": func(f *part.Facts) { f.Zonal = true },
	} {
		facts := plain
		change(&facts)
		if begun := Begun(facts, installed); !Due(facts, begun) || !Due(plain, begun) {
			t.Errorf("%s: nothing is due after %v", name, begun)
		}
	}
}
