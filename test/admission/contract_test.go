package admission

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/entra/identity"
	h "github.com/aksle-dev/aksle/test/harness"
)

const guid = "aaaaaaaa-0000-4000-8000-000000000001"

func TestAnExpiredTokenGets401(t *testing.T) {
	rig := NewRig(t)
	rig.Token = h.Must(rig.Directory.Token(resource.Caller{AppID: rig.Directory.FirstClient}, identity.Management,
		time.Now().Add(-identity.Lifetime-time.Second)))
	answer := rig.Send(http.MethodGet, "/subscriptions", "2022-12-01", nil)
	h.Equal(t, "the answer", []any{answer.Status, answer.Code()}, []any{http.StatusUnauthorized, "ExpiredAuthenticationToken"})
}

// Every declared type keeps ARM's contract. A new one needs a sample here, unless it can be made from a location alone.
func TestEveryTypeKeepsTheContract(t *testing.T) {
	rig := NewRig(t)
	samples := map[string]arm.Doc{
		"managedClusters": h.ClusterBody(), "agentPools": h.PoolBody(),
		"maintenanceConfigurations":    h.JSON(`{"properties": {"timeInWeek": [{"day": "Monday"}]}}`),
		"virtualNetworks":              h.JSON(`{"location": "westeurope", "properties": {"addressSpace": {"addressPrefixes": ["10.1.0.0/16"]}}}`),
		"subnets":                      h.JSON(`{"properties": {"addressPrefix": "10.1.0.0/24"}}`),
		"federatedIdentityCredentials": h.JSON(`{"properties": {"issuer": "i", "subject": "s", "audiences": ["a"]}}`),
		"roleDefinitions":              h.JSON(`{"properties": {"roleName": "r", "assignableScopes": ["/"], "permissions": [{"actions": ["*"]}]}}`),
		"roleAssignments":              h.JSON(`{"properties": {"principalId": %q, "roleDefinitionId": "/acdd72a7-3385-48ef-bd42-f606fba81ae7"}}`, guid),
	}
	sample := func(name string) arm.Doc {
		if body := samples[arm.ID(name).Name()]; body != nil {
			return body
		}
		return arm.Doc{"location": "westeurope"}
	}
	for _, provider := range rig.Catalog.Providers {
		for _, declared := range provider.Types {
			words := strings.Split(declared.Name, "/")
			if len(words) == 1 {
				continue // not reachable through the API
			}
			t.Run(declared.Name, func(t *testing.T) {
				version, name, collection := h.AKSVersion, "default", rig.Group(t)
				if declared.Scope != resource.InGroup {
					name, collection = guid, collection.Parent()
				}
				if collection = collection.Child("providers", words[0], words[1]); len(words) == 3 {
					rig.Put(t, collection.Child("parent"), version, sample(words[1]))
					collection = collection.Child("parent", words[2])
				}
				if declared.Name == arm.GroupType {
					version, collection = h.GroupVersion, arm.GroupID(rig.Directory.Subscription, "")
				}
				keepsContract(t, rig, declared, arm.CleanID(string(collection)), name, version, sample(declared.Name))
			})
		}
	}
}

func keepsContract(t *testing.T, rig *Rig, declared *resource.Type, collection arm.ID, name, version string, body arm.Doc) {
	id := collection.Child(name)
	status := func(method string, body any) int { return rig.Send(method, id, version, body).Status }
	listed := func() int { return len(rig.Do(t, http.MethodGet, collection, version, nil).Objects("value")) }
	before := listed()
	h.Equal(t, "a GET before the create", status(http.MethodGet, nil), http.StatusNotFound)
	h.Equal(t, "the create", status(http.MethodPut, body), cmp.Or(declared.CreateStatus, http.StatusCreated))
	h.Equal(t, "the list's length", listed(), before+1)

	created := rig.Do(t, http.MethodGet, "//"+arm.ID(strings.ToUpper(string(id))), version, nil)
	h.Equal(t, "id, name and type", []bool{id.Is(arm.ID(created.Text("id"))), created.Text("name") == name,
		created.Is("type", declared.Name)}, []bool{true, true, true})
	h.Equal(t, "a PUT of what was read", status(http.MethodPut, created), cmp.Or(declared.UpdateStatus, http.StatusOK))
	h.Equal(t, "the resource after that", rig.Do(t, http.MethodGet, id, version, nil), created)
	if declared.Tracked {
		rig.Do(t, http.MethodPatch, id, version, arm.Doc{"tags": arm.Doc{"a": "b"}})
		h.Equal(t, "patched tags", rig.Do(t, http.MethodGet, id, version, nil).Object("tags"), arm.Doc{"a": "b"})
	}

	h.Equal(t, "the delete", status(http.MethodDelete, nil),
		map[bool]int{true: http.StatusAccepted, false: http.StatusOK}[declared.DeletesInBackground()])
	h.Equal(t, "a GET after the delete", status(http.MethodGet, nil), http.StatusNotFound)
	h.Equal(t, "a second delete", status(http.MethodDelete, nil),
		map[bool]int{true: http.StatusNotFound, false: http.StatusNoContent}[declared.Name == arm.GroupType])
}
