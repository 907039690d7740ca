package stored_test

import (
	"testing"

	a "github.com/aksle-dev/aksle/test/admission"
)

func TestARegistrysNameIsTakenInEveryGroup(t *testing.T) {
	rig := a.NewRig(t)
	const registry, body = "providers/Microsoft.ContainerRegistry/registries/images", `{"location": "westeurope"}`
	rig.ExpectRules(t, "2023-07-01",
		a.Put("", rig.Group(t).Child(registry), body),
		a.Put("registry-name-taken", rig.Group(t).Child(registry), body),
	)
}
