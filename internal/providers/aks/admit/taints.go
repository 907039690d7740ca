package admit

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var taints = feature{
	poolDefaults: func(c *poolChange) { c.p.DeleteEmpty("nodeTaints", "nodeInitializationTaints") },
	poolRules:    []poolRule{checkTaints},
	poolSupport: map[string]string{
		"nodeTaints": "Acted on.",
	},
}

var taintMalformed = arm.NewRule("taint-malformed", 400, "InvalidParameter", arm.Inferred, "A taint is malformed or repeated.")

func checkTaints(c *poolChange) error {
	seen := map[corev1.Taint]bool{}
	for _, text := range c.p.Texts("nodeTaints") {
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
