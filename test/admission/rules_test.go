package admission

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

type settings = []any

const accepted = ""

func expectRule(t *testing.T, answer Answer, rule string) {
	t.Helper()
	if got := answer.Header.Get("Aksle-Rule"); got != rule || (answer.Status >= http.StatusBadRequest) != (rule != accepted) {
		t.Errorf("want the rule %q, got %q: %d %v", rule, got, answer.Status, answer.Body["error"])
	}
}

func network(pairs ...any) settings {
	n := arm.Doc{}
	h.Apply(n, pairs...)
	return settings{"networkProfile", n}
}

func windows(password string) settings {
	return settings{
		"networkProfile.networkPlugin", "azure", "windowsProfile", arm.Doc{"adminUsername": "boss", "adminPassword": password},
	}
}

func TestRulesOfANewCluster(t *testing.T) {
	rig := NewRig(t)
	ranges := "apiServerAccessProfile.authorizedIPRanges"
	for _, c := range []struct {
		rule     string
		settings settings
	}{
		{"dns-prefix", settings{"dnsPrefix", nil}},
		{"dns-prefix", settings{"dnsPrefix", strings.Repeat("a", 55)}},
		{"dns-prefix", settings{"dnsPrefix", "ends-"}},
		{accepted, settings{"dnsPrefix", "1" + strings.Repeat("a", 53)}},
		{"pools-missing", settings{"agentPoolProfiles", []any{}}},
		{"unknown-field", settings{"colour", "red"}},
		{"wrong-json-type", settings{"enableRBAC", "yes"}},
		{"field-constraint", settings{"supportPlan", "Gold"}},
		{"version-unsupported", settings{"kubernetesVersion", "1.33"}},
		{"version-unsupported", settings{"kubernetesVersion", "1.37.99"}},
		{"pool-skew", settings{"kubernetesVersion", "1.36.1", "pool.orchestratorVersion", "1.36.2"}},
		{accepted, settings{"kubernetesVersion", "1.36.1", "pool.orchestratorVersion", "1.36"}},
		{accepted, settings{"kubernetesVersion", "1.37", "pool.orchestratorVersion", "1.34"}},
		{"system-pool-required", settings{"pool.mode", nil}},
		{"count-range", settings{"pool.count", 0}},
		{"node-rg-long", settings{"nodeResourceGroup", strings.Repeat("n", 81)}},
		{"ssh-key-invalid", settings{"linuxProfile",
			h.JSON(`{"adminUsername": "a", "ssh": {"publicKeys": [{"keyData": "ssh-rsa nonsense"}]}}`)}},
		{accepted, settings{"linuxProfile",
			h.JSON(`{"adminUsername": "a", "ssh": {"publicKeys": [{"keyData": %q}]}}`, "\ufeff"+h.SSHKey()+" me@laptop\r\n")}},
		{"windows-password", windows("onlysmallletters")},
		{accepted, windows("Long-enough-Passw0rd")},
		{"windows-needs-azure-cni", append(windows("Long-enough-Passw0rd"), "networkProfile.networkPlugin", "kubenet")},
		{"lts-needs-premium", settings{"supportPlan", "AKSLongTermSupport"}},
		{"workload-identity-needs-oidc", settings{"oidcIssuerProfile.enabled", false, "securityProfile.workloadIdentity.enabled", true}},
		{"local-accounts-need-aad", settings{"disableLocalAccounts", true}},
		{"aad-needs-rbac", settings{"aadProfile.managed", true, "enableRBAC", false}},
		{"aad-group-id", settings{"aadProfile.managed", true, "aadProfile.adminGroupObjectIDs", []string{"admins"}}},
		{"kubelet-identity-needs-user-assigned", settings{"identityProfile.kubeletidentity.resourceId", "/subscriptions/s/x"}},
		{"private-authorized-ranges", settings{"apiServerAccessProfile.enablePrivateCluster", true, ranges, []string{"203.0.113.0/24"}}},
		{"authorized-zero-mixed", settings{ranges, []string{"0.0.0.0/32", "203.0.113.7"}}},
		{"authorized-range-malformed", settings{ranges, []string{"office"}}},
		{"autoscaler-profile", settings{"autoScalerProfile.scan-interval", "often"}},
		{"cidr-malformed", network("serviceCidr", "10.0.0.0")},
		{"cidr-malformed", network("podCidrs", []string{"nonsense"})},
		{"dns-ip-malformed", network("dnsServiceIP", "10.0.0")},
		{"dns-ip-outside", network("serviceCidr", "10.9.0.0/16")},
		{"dns-ip-first", network("dnsServiceIP", "10.0.0.1")},
		{"dns-ip-broadcast", network("dnsServiceIP", "10.0.255.255")},
		{"pod-service-overlap", network("podCidr", "10.0.128.0/17")},
		{"pod-cidr-reserved", network("podCidr", "172.16.0.0/12")},
		{"service-cidr-large", network("serviceCidr", "10.0.0.0/12")},
		{accepted, network("serviceCidr", "10.0.0.0/13")},
		{accepted, network("ipFamilies", []string{"IPv4", "IPv6"})},
		{"pod-cidr-too-small", append(network("podCidr", "10.244.0.0/23"), "pool.enableAutoScaling", true, "pool.minCount", 1,
			"pool.maxCount", 3)},
		{accepted, append(network("podCidr", "10.244.0.0/23"), "pool.count", 2)},
		{"policy-azure-kubenet", network("networkPlugin", "kubenet", "networkPolicy", "azure")},
		{"policy-plugin-none", network("networkPlugin", "none", "networkPolicy", "calico")},
		{"cilium-policy", network("networkDataplane", "cilium", "networkPolicy", "calico")},
		{accepted, network("networkDataplane", "cilium")},
		{"overlay-kubenet", network("networkPlugin", "kubenet", "networkPluginMode", "overlay")},
		{"lb-basic-create", network("loadBalancerSku", "Basic")},
		{"lb-ports-multiple", network("loadBalancerProfile.allocatedOutboundPorts", 1001)},
		{"lb-ports-exceeded", network("loadBalancerProfile.allocatedOutboundPorts", 32008)},
		{accepted, network("loadBalancerProfile.allocatedOutboundPorts", 32000)},
		{"lb-idle-timeout", network("loadBalancerProfile.idleTimeoutInMinutes", 121)},
		{"nat-user-managed-vnet", network("outboundType", "userAssignedNATGateway")},
		{"udr-without-subnet", network("outboundType", "userDefinedRouting")},
	} {
		t.Run(c.rule, func(t *testing.T) {
			expectRule(t, rig.Send(http.MethodPut, h.ClusterID(rig.Group(t), "c"), h.AKSVersion, h.ClusterBody(c.settings...)), c.rule)
		})
	}
}

// Each pool is tried inline in a new cluster, and through the pool API.
func TestRulesOfANewPoolHoldBothWays(t *testing.T) {
	rig := NewRig(t)
	spot, system := settings{"scaleSetPriority", "Spot"}, settings{"mode", "System"}
	for _, c := range []struct {
		rule, name string
		settings   settings
	}{
		{"pool-name", "Upper", nil},
		{"pool-name", "1st", nil},
		{"pool-name", "thirteenchars", nil},
		{"pool-mode-invalid", "p", settings{"mode", "user"}},
		{"os-sku-invalid", "p", settings{"osSKU", "Plan9"}},
		{"os-sku-invalid", "p", settings{"osSKU", "Windows2022"}},
		{"field-constraint", "p", settings{"osType", "BSD"}},
		{"vm-size-unknown", "p", settings{"vmSize", "Standard_D3s_v5"}},
		{"vm-size-unknown", "p", settings{"vmSize", "m5.large"}},
		{"ephemeral-unsupported", "p", settings{"vmSize", "Standard_D4s_v5", "osDiskType", "Ephemeral"}},
		{"ephemeral-too-large", "p", settings{"osDiskType", "Ephemeral", "osDiskSizeGB", 51}},
		{accepted, "p", settings{"osDiskType", "Ephemeral", "osDiskSizeGB", 50}},
		{"zones", "p", settings{"availabilityZones", []string{"4"}}},
		{"zones-format", "p", settings{"availabilityZones", []string{"a"}}},
		{"count-missing", "p", settings{"count", nil}},
		{"count-range", "p", settings{"count", 1001}},
		{"count-range", "p", settings{"count", -1}},
		{accepted, "p", settings{"count", 0}},
		{"autoscale-bounds", "p", settings{"enableAutoScaling", true, "maxCount", 3}},
		{"autoscale-bounds", "p", settings{"enableAutoScaling", true, "minCount", 4, "maxCount", 3}},
		{"autoscale-bounds-without-autoscaling", "p", settings{"maxCount", 3}},
		{"max-pods-low", "p", settings{"maxPods", 9}},
		{"max-pods-high", "p", settings{"maxPods", 251}},
		{"max-pods-total", "p", settings{"maxPods", 14, "count", 2}},
		{accepted, "p", settings{"maxPods", 10, "count", 3}},
		{"system-pool-taint", "p", append(system, "nodeTaints", []string{"a=b:NoSchedule"})},
		{accepted, "p", append(system, "nodeTaints", []string{"CriticalAddonsOnly=true:NoSchedule", "a=b:PreferNoSchedule"})},
		{"system-pool-small-vm", "p", append(system, "vmSize", "Standard_B1ms")},
		{"system-pool-windows", "p", append(system, "osType", "Windows")},
		{"stop-system-pool", "p", append(system, "powerState.code", "Stopped")},
		{"spot-system", "p", append(spot, "mode", "System")},
		{"spot-upgrade-settings", "p", append(spot, "upgradeSettings.maxSurge", "1")},
		{"spot-upgrade-settings", "p", append(spot, "upgradeSettings.maxUnavailable", "1")},
		{"spot-price", "p", append(spot, "spotMaxPrice", 0.123456)},
		{accepted, "p", append(spot, "spotMaxPrice", float64(float32(0.98765)))},
		{"surge-format", "p", settings{"upgradeSettings.maxSurge", "some"}},
		{"windows-name-long", "windows", settings{"osType", "Windows"}},
		{"label-namespace", "p", settings{"nodeLabels", arm.Doc{"a.k8s.io/b": "c"}}},
		{"label-namespace", "p", settings{"nodeLabels", arm.Doc{"kubernetes.azure.com/scalesetpriority": "spot"}}},
		{"label-namespace", "p", settings{"nodeLabels", arm.Doc{"team": "two words"}}},
		{accepted, "p", settings{"nodeLabels", arm.Doc{"node.kubernetes.io/b": "c", "agentpool": "p", "notk8s.io/a": ""}}},
		{"label-reserved-key", "p", settings{"nodeLabels", arm.Doc{"agentpool": "q"}}},
		{"taint-malformed", "p", settings{"nodeTaints", []string{"a=b"}}},
		{"taint-malformed", "p", settings{"nodeTaints", []string{"a=b:NoSchedule", "a=c:NoSchedule"}}},
		{"localdns", "p", settings{"localDNSProfile.mode", "Sometimes"}},
		{"localdns", "p", settings{"localDNSProfile.mode", "Required", "localDNSProfile.kubeDNSOverrides", arm.Doc{}}},
		{"subnet-missing", "p", settings{"vnetSubnetID",
			"/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/n/subnets/s"}},
		// What azurerm and az send for "unset".
		{accepted, "p", settings{"osDiskSizeGB", 0, "orchestratorVersion", "", "kubeletDiskType", "", "spotMaxPrice", -1,
			"scaleSetEvictionPolicy", "Delete", "scaleSetPriority", "Regular", "upgradeSettings.drainTimeoutInMinutes", 0}},
	} {
		t.Run(c.rule, func(t *testing.T) {
			id, cluster, pool := h.ClusterID(rig.Group(t), "c"), h.ClusterBody(windows("Long-enough-Passw0rd")...), h.PoolBody(c.settings...)
			rig.Put(t, id, h.AKSVersion, cluster)
			expectRule(t, rig.Send(http.MethodPut, id.Child("agentPools", c.name), h.AKSVersion, pool), c.rule)

			pool.Set("properties.name", c.name)
			cluster.Set("properties.agentPoolProfiles", append(cluster.Objects("properties.agentPoolProfiles"), pool.Object("properties")))
			expectRule(t, rig.Send(http.MethodPut, id+"2", h.AKSVersion, cluster), c.rule)
		})
	}
}

func TestRulesOfAPoolsUpdateHoldBothWays(t *testing.T) {
	rig := NewRig(t)
	for _, c := range []struct {
		rule     string
		settings settings
	}{
		{"immutable", settings{"vmSize", "Standard_D4s_v3"}},
		{accepted, settings{"vmSize", "standard_d2s_v3"}},
		{"immutable", settings{"maxPods", 40}},
		{"immutable", settings{"enableNodePublicIP", true}},
		{"immutable", settings{"availabilityZones", []string{"1"}}},
		{"immutable", settings{"osDiskSizeGB", 64}},
		{"immutable-os-disk-type", settings{"osDiskType", "Ephemeral"}},
		{"immutable-kubelet-config", settings{"kubeletConfig.podMaxPids", 100}},
		{accepted, settings{"osSKU", "AzureLinux"}},
		{"version-downgrade", settings{"orchestratorVersion", "1.36.4"}},
		{"pool-skew", settings{"orchestratorVersion", "1.37"}},
		{"autoscale-enable-and-scale", settings{"enableAutoScaling", true, "minCount", 1, "maxCount", 5, "count", 3}},
		{accepted, settings{"enableAutoScaling", true, "minCount", 3, "maxCount", 5, "count", 3}},
		{"system-pool-taint", settings{"nodeTaints", []string{"a=b:NoExecute"}}},
	} {
		t.Run(c.rule, func(t *testing.T) {
			group := rig.Group(t)
			for _, inline := range []bool{true, false} {
				id := h.ClusterID(group, map[bool]string{true: "inline", false: "apart"}[inline])
				body := rig.Put(t, id, h.AKSVersion, h.ClusterBody())
				pool := body.Objects("properties.agentPoolProfiles")[0]
				if !inline {
					id = id.Child("agentPools/system")
					body = rig.Do(t, http.MethodGet, id, h.AKSVersion, nil)
					pool = body.Object("properties")
				}
				h.Apply(pool, c.settings...)
				answer := rig.Send(http.MethodPut, id, h.AKSVersion, body)
				if inline && c.rule == "version-downgrade" {
					expectRule(t, answer, "pool-versions-mixed")
				} else {
					expectRule(t, answer, c.rule)
				}
			}
		})
	}
}

func TestRulesOfAClustersUpdate(t *testing.T) {
	rig := NewRig(t)
	for _, c := range []struct {
		rule     string
		settings settings
	}{
		{"immutable", settings{"dnsPrefix", "other"}},
		{"immutable", settings{"enableRBAC", false}},
		{"immutable", settings{"nodeResourceGroup", "other"}},
		{"immutable", settings{"apiServerAccessProfile.enablePrivateCluster", true}},
		{accepted, settings{"apiServerAccessProfile.enablePrivateCluster", false}},
		{"immutable", network("serviceCidr", "10.0.0.0/20")},
		{"immutable", network("podCidr", "10.200.0.0/16")},
		{accepted, network("podCidr", "10.244.0.0/14")},
		{"immutable", settings{"linuxProfile.ssh.publicKeys", []arm.Doc{{"keyData": h.SSHKey()}}, "linuxProfile.adminUsername", "a"}},
		{"oidc-disable", settings{"oidcIssuerProfile.enabled", false}},
		{"version-skip-minor", settings{"kubernetesVersion", "1.37"}},
		{"version-downgrade", settings{"kubernetesVersion", "1.35.7"}},
		{accepted, settings{"kubernetesVersion", "1.36.0"}},
		{"pool-added-via-cluster", settings{"pool.name", "other"}},
		{"system-pool-required", settings{"pool.mode", "User"}},
	} {
		t.Run(c.rule, func(t *testing.T) {
			id := h.ClusterID(rig.Group(t), "c")
			rig.Put(t, id, h.AKSVersion, h.ClusterBody("kubernetesVersion", "1.35", "linuxProfile.adminUsername", "a",
				"linuxProfile.ssh.publicKeys", []arm.Doc{{"keyData": h.SSHKey()}}))
			expectRule(t, rig.Send(http.MethodPut, id, h.AKSVersion, h.ClusterBody(c.settings...)), c.rule)
		})
	}
}

func TestRulesOfGroupsAndPoolSets(t *testing.T) {
	rig := NewRig(t)
	group, other := rig.Group(t), rig.Group(t)
	id := h.ClusterID(group, "c")
	put := func(id arm.ID, version string, body arm.Doc, rule string) {
		t.Helper()
		expectRule(t, rig.Send(http.MethodPut, id, version, body), rule)
	}
	put(id, h.AKSVersion, h.ClusterBody("nodeResourceGroup", strings.ToUpper(group.Name())), "node-rg-same")
	put(id, h.AKSVersion, h.ClusterBody("nodeResourceGroup", other.Name()), "node-rg-exists")
	put(id+"-", h.AKSVersion, h.ClusterBody(), "cluster-name-invalid")
	put(id, "2021-01-15", h.ClusterBody(), "api-version-unknown")
	put(group, h.AKSVersion, arm.Doc{"location": "westeurope"}, "api-version-resource-group")

	put(id, h.AKSVersion, h.ClusterBody(), accepted)
	moved := h.ClusterBody()
	moved["location"] = "East US"
	put(id, h.AKSVersion, moved, "location-change")
	put(id.Child("agentPools/win"), h.AKSVersion, h.PoolBody("osType", "Windows"), "windows-profile-missing")
	put(id.Child("agentPools/system"), h.AKSVersion, h.PoolBody(), "last-system-pool")
	put(id.Child("agentPools/work"), h.AKSVersion, h.PoolBody(), accepted)
	expectRule(t, rig.Send(http.MethodDelete, id.Child("agentPools/system"), h.AKSVersion, nil), "last-system-pool")
	expectRule(t, rig.Send(http.MethodGet, id.Child("agentPools/none"), h.AKSVersion, nil), "pool-missing")
	expectRule(t, rig.Send(http.MethodPost, id.Child("stop"), "2020-01-01", nil), "api-version-unknown-type")

	put(id+"basic", "2020-01-01", h.ClusterBody(append(network("loadBalancerSku", "basic"), "pool.vmSize", "Standard_A1")...), accepted)
	put((id + "basic").Child("agentPools/work"), h.AKSVersion, h.PoolBody(), "lb-basic-multi-pool")
	put(id+"basic", h.AKSVersion, rig.Do(t, http.MethodGet, id+"basic", h.AKSVersion, nil), accepted)
	put(id+"set", h.AKSVersion, h.ClusterBody("pool.type", "AvailabilitySet"), accepted)
	put((id + "set").Child("agentPools/work"), h.AKSVersion, h.PoolBody(), "pool-limit")

	provider := arm.ID("/subscriptions/" + group.Subscription() + "/providers/Microsoft.ContainerService")
	rig.Do(t, http.MethodPost, provider.Child("unregister"), "2022-09-01", nil)
	put(id+"2", h.AKSVersion, h.ClusterBody(), "provider-unregistered")
	rig.Do(t, http.MethodPost, provider.Child("register"), "2022-09-01", nil)
	put(id+"2", h.AKSVersion, h.ClusterBody(), accepted)
}

func TestAClusterHoldsAHundredPools(t *testing.T) {
	rig := NewRig(t)
	id, body := h.ClusterID(rig.Group(t), "c"), h.ClusterBody()
	pools := body.Objects("properties.agentPoolProfiles")
	for len(pools) < 100 {
		pools = append(pools, h.JSON(`{"name": "p%d", "count": 0}`, 100-len(pools)))
	}
	body.Set("properties.agentPoolProfiles", pools)
	got := rig.Put(t, id, h.AKSVersion, body).Objects("properties.agentPoolProfiles")
	if !slices.EqualFunc(got, pools, func(a, b arm.Doc) bool { return a["name"] == b["name"] }) {
		t.Error("the pools did not come back in the order in which they were sent")
	}
	expectRule(t, rig.Send(http.MethodPut, id.Child("agentPools/more"), h.AKSVersion, h.PoolBody()), "pool-limit")
}

func TestRulesOfSubnets(t *testing.T) {
	rig := NewRig(t)
	group := rig.Group(t)
	subnet := rig.Subnet(t, group, "10.1.0.0/26") // 59 addresses
	id, net := h.ClusterID(group, "c"), subnet.Parent()
	cluster := func(rule string, more ...any) {
		t.Helper()
		expectRule(t, rig.Send(http.MethodPut, id, h.AKSVersion, h.ClusterBody(append(more, "pool.vnetSubnetID", subnet)...)), rule)
	}
	putSubnet := func(name, prefix, rule string) {
		t.Helper()
		expectRule(t, rig.Send(http.MethodPut, net.Child("subnets", name), h.NetworkVersion,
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
		expectRule(t, rig.Send(http.MethodDelete, used, h.NetworkVersion, nil), "subnet-in-use")
	}
	without := rig.Do(t, http.MethodGet, net, h.NetworkVersion, nil)
	without.Set("properties.subnets", []any{})
	expectRule(t, rig.Send(http.MethodPut, net, h.NetworkVersion, without), "subnet-in-use")
	putSubnet("nodes", "10.1.0.0/25", accepted)
	cluster(accepted, "kubernetesVersion", "1.37")
	rig.Do(t, http.MethodDelete, id, h.AKSVersion, nil)
	expectRule(t, rig.Send(http.MethodDelete, subnet, h.NetworkVersion, nil), accepted)
}
