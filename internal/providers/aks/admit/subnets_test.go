package admit_test

import (
	"net/http"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestRulesOfSubnets(t *testing.T) {
	rig := admission.NewRig(t)
	group := rig.Group(t)
	subnet := rig.Subnet(t, group, "10.1.0.0/26") // 59 addresses
	id, net := h.ClusterID(group, "c"), subnet.Parent()
	cluster := func(rule string, more ...any) {
		t.Helper()
		admission.ExpectRule(t, rig.Send(http.MethodPut, id, h.AKSVersion,
			h.ClusterBody(append(more, "pool.vnetSubnetID", subnet)...)), rule)
	}
	putSubnet := func(name, prefix, rule string) {
		t.Helper()
		admission.ExpectRule(t, rig.Send(http.MethodPut, net.Child("subnets", name), h.NetworkVersion,
			h.JSON(`{"properties": {"addressPrefix": %q}}`, prefix)), rule)
	}
	putSubnet("other", "10.2.0.0/24", "subnet-outside")
	putSubnet("other", "10.1.0.0/24", "subnet-overlap")
	putSubnet("other", "10.1.9.0/30", "subnet-tiny")
	putSubnet("other", "10.1.9.1/24", "address-prefix-aligned")
	putSubnet("other", "ten", "address-prefix-format")
	putSubnet("other", "10.1.9.0/24", accepted)

	cluster("service-subnet-overlap", network("serviceCidr", "10.1.9.0/25", "dnsServiceIP", "10.1.9.10")...)
	cluster("pod-vnet-overlap", network("podCidr", "10.1.128.0/17")...)
	cluster("subnet-too-small", "networkProfile.networkPlugin", "azure", "pool.count", 2)
	cluster(accepted, "networkProfile.networkPlugin", "azure")
	cluster("subnet-too-small", "kubernetesVersion", "1.37") // with its surge node

	putSubnet("nodes", "10.1.0.0/27", "subnet-in-use-change")
	for _, used := range []arm.ID{subnet, net} {
		admission.ExpectRule(t, rig.Send(http.MethodDelete, used, h.NetworkVersion, nil), "subnet-in-use")
	}
	without := rig.Do(t, http.MethodGet, net, h.NetworkVersion, nil)
	without.Set("properties.subnets", []any{})
	admission.ExpectRule(t, rig.Send(http.MethodPut, net, h.NetworkVersion, without), "subnet-in-use")
	putSubnet("nodes", "10.1.0.0/25", accepted)
	cluster(accepted, "kubernetesVersion", "1.37")
	rig.Do(t, http.MethodDelete, id, h.AKSVersion, nil)
	admission.ExpectRule(t, rig.Send(http.MethodDelete, subnet, h.NetworkVersion, nil), accepted)
}
