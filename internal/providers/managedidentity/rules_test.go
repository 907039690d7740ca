package managedidentity_test

import (
	"strconv"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	a "github.com/aksle-dev/aksle/test/admission"
)

func TestRulesOfIdentities(t *testing.T) {
	rig := a.NewRig(t)
	id := rig.Group(t).Child("providers/Microsoft.ManagedIdentity/userAssignedIdentities/a")
	credential := func(n int) arm.ID { return id.Child("federatedIdentityCredentials", strconv.Itoa(n)) }
	const trusting = `{"properties": {"issuer": "i", "subject": "%d", "audiences": ["a"]}}`
	cases := []a.Case{
		a.Put("identity-name", id+".b", `{"location": "westeurope"}`),
		a.Put("", id, `{"location": "westeurope"}`),
		a.Put("federated-incomplete", credential(0), `{"properties": {"issuer": "i"}}`),
		a.Put("", credential(0), trusting, 0),
		a.Put("federated-duplicate", credential(1), trusting, 0),
	}
	for n := 1; n < 20; n++ {
		cases = append(cases, a.Put("", credential(n), trusting, n))
	}
	rig.ExpectRules(t, "2024-11-30", append(cases, a.Put("federated-limit", credential(20), trusting, 20))...)
}
