package network_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	a "github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestRulesOfANetworkAndItsInlineSubnets(t *testing.T) {
	rig := a.NewRig(t)
	id := rig.Group(t).Child("providers/Microsoft.Network/virtualNetworks/n")
	const (
		network = `{"location": "westeurope", "properties": {"addressSpace": {"addressPrefixes": [%s]}, "subnets": [%s]}}`
		space   = `"10.0.0.0/8"`
	)
	subnet := func(name string, n int) string {
		return fmt.Sprintf(`{"name": %q, "properties": {"addressPrefix": "10.%d.%d.0/24"}}`, name, n/256, n%256)
	}
	var many []string
	for n := range 3001 {
		many = append(many, subnet(strconv.Itoa(n), n))
	}
	rig.ExpectRules(t, h.NetworkVersion,
		a.Put("address-space-overlap", id, network, space+`, "10.1.0.0/16"`, ""),
		a.Put("inline-name", id, network, space, subnet("a", 1)+","+subnet("A", 2)),
		a.Put("subnet-overlap", id, network, space, subnet("a", 1)+","+subnet("b", 1)),
		a.Put("subnet-limit", id, network, space, strings.Join(many, ",")),
		a.Put("", id, network, space, subnet("a", 1)+","+subnet("b", 2)),
		a.Put("", id, network, space, subnet("a", 2)+","+subnet("b", 1)), // they overlap only halfway
	)
}
