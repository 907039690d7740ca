package arm

import "testing"

func TestSameAgreesWithKeys(t *testing.T) {
	words := []string{"", "providers", "PROVIDERS", "provider\u017f", "provider", "\u212aube", "kube", "\u0130d", "id", "Σ", "σ", "ς"}
	for _, a := range words {
		for _, b := range words {
			if want := ID(a).Key() == ID(b).Key(); Same(a, b) != want {
				t.Errorf("Same(%q, %q) is not %v", a, b, want)
			}
		}
	}
}
