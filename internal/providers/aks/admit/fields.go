package admit

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/networking"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// Api-versions at which behaviour changes.
const (
	strictVersion = "2024-01-01" // unknown fields are refused
)

const inlinePool = "properties.agentPoolProfiles.*."

func under(prefix, paths string) []string {
	list := strings.Fields(paths)
	for i := range list {
		list[i] = prefix + list[i]
	}
	return list
}

// AKS leaves most of what an update omits as it is.
const (
	keptInCluster = `dnsPrefix fqdnSubdomain kubernetesVersion nodeResourceGroup enableRBAC supportPlan diskEncryptionSetID
		disableLocalAccounts enablePodSecurityPolicy linuxProfile windowsProfile.** servicePrincipalProfile aadProfile identityProfile
		addonProfiles oidcIssuerProfile.** storageProfile.** autoScalerProfile.** autoUpgradeProfile.** metricsProfile
		nodeProvisioningProfile.** bootstrapProfile securityProfile securityProfile.workloadIdentity workloadAutoScalerProfile
		apiServerAccessProfile.enablePrivateCluster apiServerAccessProfile.privateDNSZone
		apiServerAccessProfile.enablePrivateClusterPublicFQDN apiServerAccessProfile.enableVnetIntegration
		apiServerAccessProfile.subnetId networkProfile`
	keptInNetwork = `networkPlugin networkPluginMode networkPolicy networkDataplane networkMode podCidr podCidrs serviceCidr serviceCidrs
		dnsServiceIP dockerBridgeCidr ipFamilies outboundType loadBalancerSku loadBalancerProfile
		loadBalancerProfile.backendPoolType natGatewayProfile`
	keptInPool = `vmSize mode type osType osSKU osDiskType osDiskSizeGB kubeletDiskType maxPods availabilityZones vnetSubnetID podSubnetID
		enableNodePublicIP enableFIPS scaleSetPriority scaleSetEvictionPolicy spotMaxPrice scaleDownMode kubeletConfig linuxOSConfig
		upgradeSettings localDNSProfile localDNSProfile.vnetDNSOverrides localDNSProfile.kubeDNSOverrides
			securityProfile.** powerState workloadRuntime virtualMachinesProfile
		enableEncryptionAtHost enableUltraSSD proximityPlacementGroupID hostGroupID nodePublicIPPrefixID gpuInstanceProfile gpuProfile
		podIPAllocationMode windowsProfile`
)

var ClusterFields = &schema.Fields{
	Table:  model.ClusterType,
	Secret: under("properties.", "servicePrincipalProfile.secret windowsProfile.adminPassword aadProfile.serverAppSecret"),
	Kept: slices.Concat([]string{"identity", "sku.**", "kind"}, under("properties.", keptInCluster),
		under("properties.networkProfile.", keptInNetwork), under(inlinePool, keptInPool)),
	// AKS itself answers "Unspecified" for addonAutoscaling, which clients then send back.
	AnyValue:   append(under(inlinePool, "vmSize mode"), "properties.workloadAutoScalerProfile.verticalPodAutoscaler.addonAutoscaling"),
	Fractional: under(inlinePool, "spotMaxPrice"),
	StrictFrom: strictVersion, Literal: change.ReferenceVersion, Amend: amend(inlinePool),
	Refusals: map[string]schema.Refusal{
		inlinePool + "name":                      {Rule: poolNameInvalid, Target: "agentPoolProfile.name"},
		inlinePool + "osSKU":                     {Rule: osSKUInvalid, Target: "agentPoolProfile.osSKU"},
		inlinePool + "localDNSProfile.mode":      {Rule: localDNSInvalid, Target: "localDNSProfile.mode"},
		"properties.networkProfile.dnsServiceIP": {Rule: networking.DNSIPMalformed, Target: "networkProfile.dnsServiceIP"},
		"properties.networkProfile.podCidr":      {Rule: networking.CIDRMalformed, Target: "networkProfile.podCIDR"},
		"properties.networkProfile.serviceCidr":  {Rule: networking.CIDRMalformed, Target: "networkProfile.serviceCIDR"},
		"properties.networkProfile.loadBalancerProfile.idleTimeoutInMinutes": {Rule: networking.IdleTimeout,
			Target: "networkProfile.loadBalancerProfile.idleTimeoutInMinutes"},
	},
}

var PoolFields = &schema.Fields{
	Table: model.PoolType, Kept: under("properties.", keptInPool),
	AnyValue: under("properties.", "vmSize mode"), Fractional: under("properties.", "spotMaxPrice"),
	StrictFrom: strictVersion, Literal: change.ReferenceVersion, Amend: amend("properties."),
	Refusals: map[string]schema.Refusal{
		"properties.osSKU":                {Rule: osSKUInvalid, Target: "agentPoolProfile.osSKU"},
		"properties.localDNSProfile.mode": {Rule: localDNSInvalid, Target: "localDNSProfile.mode"},
	},
}

// amend adds what the OpenAPI definition of 2020-01-01 says and the table's source has lost.
func amend(pool string) func(string, *schema.Facts) {
	return func(apiVersion string, facts *schema.Facts) {
		switch {
		case apiVersion == "preview" && facts.Path == pool+"osSKU": // only one preview is described
			facts.Enum = append(slices.Clip(facts.Enum), "AzureLinuxOSGuard", "AzureLinux3OSGuard", "Ubuntu2604")
		case apiVersion == "preview" && facts.Path == "properties.networkProfile.outboundType":
			facts.Enum = append(slices.Clip(facts.Enum), "block")
		case apiVersion != change.ReferenceVersion:
		case facts.Path == pool+"count":
			facts.Required, facts.Min, facts.Max = true, ptr.To[int64](1), ptr.To[int64](100)
		case facts.Path == pool+"vmSize":
			facts.Required = true
		case facts.Path == "properties.windowsProfile.adminUsername":
			facts.Pattern = `^[a-zA-Z0-9]+([._]?[a-zA-Z0-9]+)*$`
		}
	}
}
