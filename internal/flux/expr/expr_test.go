package expr

import (
	"fmt"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestJudges(t *testing.T) {
	object := &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"generation": int64(2)}, "status": map[string]any{"phase": "Up", "observedGeneration": int64(2)},
	}}
	ten := "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(x, "
	for want, e := range map[string]fluxkustomize.HealthCheckExpressions{
		"<nil>":                      {Current: "status.phase.lowerAscii() == 'up'", Failed: "status.phase == 'Down'"},
		"current does not hold":      {Current: "status.phase == 'Down'"},
		"has failed":                 {Current: "true", Failed: "has(status.phase)"},
		"inProgress holds":           {Current: "true", Failed: "true", InProgress: "true"},
		"no such key: missing":       {Current: "status.missing"},
		"not true or false":          {Current: "status.phase"},
		"is not CEL":                 {Current: "status.phase =="},
		"actual cost limit exceeded": {Current: strings.Repeat(ten, 9) + "true" + strings.Repeat(")", 9)},
	} {
		judges, err := Judges([]fluxkustomize.CustomHealthCheck{{APIVersion: "example.com/v1", Kind: "Widget", HealthCheckExpressions: e}})
		if err == nil {
			err = judges[schema.GroupKind{Group: "example.com", Kind: "Widget"}](t.Context(), object)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v gives %v, want %s", e, err, want)
		}
	}
}
