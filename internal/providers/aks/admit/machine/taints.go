package machine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// Taints is a feature of pools.
var Taints = change.Feature{
	PoolDefaults: defaultTaints,
	PoolRules:    []change.PoolRule{CheckTaints},
	PoolSupport: map[string]string{
		"nodeTaints": "Acted on.",
	},
}

var taintMalformed = arm.NewRule("taint-malformed", 400, "InvalidParameter", arm.Inferred, "A taint is malformed or repeated.")

func defaultTaints(c *change.Pool) {
	if c.New.DeleteEmpty("nodeTaints", "nodeInitializationTaints"); c.New.Is("mode", "Gateway") {
		addTaint(c.New, "kubernetes.azure.com/mode=gateway:NoSchedule")
	}
}

func addTaint(pool arm.Doc, taint string) {
	if taints := pool.Texts("nodeTaints"); !slices.Contains(taints, taint) {
		pool.Set("nodeTaints", append(taints, taint))
	}
}

func CheckTaints(c *change.Pool) error {
	seen := map[corev1.Taint]bool{}
	for _, text := range c.New.Texts("nodeTaints") {
		taint, err := model.ParseTaint(text)
		if err != nil {
			return taintMalformed.Refuse("agentPoolProfile.nodeTaints", "The taint %q is malformed: %v.", text, err)
		}
		if taint.Value = ""; seen[taint] {
			return taintMalformed.Refuse("agentPoolProfile.nodeTaints", "The taint %q repeats the key and effect of another.", text)
		}
		seen[taint] = true
	}
	return nil
}
