package aks

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
)

// Api-versions at which behaviour changes.
const (
	referenceVersion = "2020-01-01" // its definition is followed to the letter
	modesVersion     = "2020-03-01" // pools are System or User
	overlayVersion   = "2021-01-01" // before it, the default network is kubenet
	skuRenameVersion = "2023-01-01" // Basic and Paid become Base and Standard
	strictVersion    = "2024-01-01" // unknown fields are refused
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
		apiServerAccessProfile.enablePrivateClusterPublicFQDN networkProfile`
	keptInNetwork = `networkPlugin networkPluginMode networkPolicy networkDataplane networkMode podCidr podCidrs serviceCidr serviceCidrs
		dnsServiceIP dockerBridgeCidr ipFamilies outboundType loadBalancerSku loadBalancerProfile loadBalancerProfile.backendPoolType natGatewayProfile`
	keptInPool = `vmSize mode type osType osSKU osDiskType osDiskSizeGB kubeletDiskType maxPods availabilityZones vnetSubnetID podSubnetID
		enableNodePublicIP enableFIPS scaleSetPriority scaleSetEvictionPolicy spotMaxPrice scaleDownMode kubeletConfig linuxOSConfig
		upgradeSettings securityProfile.** powerState workloadRuntime virtualMachinesProfile`
)

var clusterFields = &schema.Fields{
	Table:  ClusterType,
	Secret: under("properties.", "servicePrincipalProfile.secret windowsProfile.adminPassword aadProfile.serverAppSecret"),
	Kept: slices.Concat([]string{"identity", "sku.**", "kind"}, under("properties.", keptInCluster),
		under("properties.networkProfile.", keptInNetwork), under(inlinePool, keptInPool)),
	AnyValue: under(inlinePool, "vmSize mode"), Fractional: under(inlinePool, "spotMaxPrice"),
	StrictFrom: strictVersion, Literal: referenceVersion, Amend: amend(inlinePool),
	Refusals: map[string]schema.Refusal{
		inlinePool + "name":                                                  {Rule: poolNameInvalid, Target: "agentPoolProfile.name"},
		inlinePool + "osSKU":                                                 {Rule: osSKUInvalid, Target: "agentPoolProfile.osSKU"},
		inlinePool + "localDNSProfile.mode":                                  {Rule: localDNS, Target: "localDNSProfile.mode"},
		"properties.networkProfile.dnsServiceIP":                             {Rule: dnsIPMalformed, Target: "networkProfile.dnsServiceIP"},
		"properties.networkProfile.podCidr":                                  {Rule: cidrMalformed, Target: "networkProfile.podCIDR"},
		"properties.networkProfile.serviceCidr":                              {Rule: cidrMalformed, Target: "networkProfile.serviceCIDR"},
		"properties.networkProfile.loadBalancerProfile.idleTimeoutInMinutes": {Rule: idleTimeout, Target: "networkProfile.loadBalancerProfile.idleTimeoutInMinutes"},
	},
}

var poolFields = &schema.Fields{
	Table: poolType, Kept: under("properties.", keptInPool),
	AnyValue: under("properties.", "vmSize mode"), Fractional: under("properties.", "spotMaxPrice"),
	StrictFrom: strictVersion, Literal: referenceVersion, Amend: amend("properties."),
	Refusals: map[string]schema.Refusal{
		"properties.osSKU":                {Rule: osSKUInvalid, Target: "agentPoolProfile.osSKU"},
		"properties.localDNSProfile.mode": {Rule: localDNS, Target: "localDNSProfile.mode"},
	},
}

var maintenanceFields = &schema.Fields{Table: maintenanceType}

// amend adds what the OpenAPI definition of 2020-01-01 says and the table's source has lost.
func amend(pool string) func(string, *schema.Facts) {
	return func(apiVersion string, facts *schema.Facts) {
		switch {
		case apiVersion != referenceVersion:
		case facts.Path == pool+"count":
			facts.Required, facts.Min, facts.Max = true, ptr.To[int64](1), ptr.To[int64](100)
		case facts.Path == pool+"vmSize":
			facts.Required = true
		case facts.Path == "properties.windowsProfile.adminUsername":
			facts.Pattern = `^[a-zA-Z0-9]+([._]?[a-zA-Z0-9]+)*$`
		}
	}
}

// joinPools shows a cluster's pools as its agentPoolProfiles.
func joinPools(view *resource.View, cluster *resource.Record, body arm.Doc) {
	profiles := []any{}
	for _, pool := range poolsOf(view, cluster.ID) {
		poolBody := pool.Body.Clone()
		joinPowerState(view, pool, poolBody)
		profile := poolBody.Object("properties")
		profile["name"], profile["provisioningState"], profile["eTag"] = pool.ID.Name(), pool.State, pool.ETag
		profiles = append(profiles, profile)
	}
	body.Ensure("properties")["agentPoolProfiles"] = profiles
}

// joinPowerState shows the pools of a stopped cluster as stopped. Each remembers its own state for the start.
func joinPowerState(view *resource.View, pool *resource.Record, body arm.Doc) {
	if cluster := view.Get(pool.ID.Parent()); cluster != nil && cluster.Body.Is("properties.powerState.code", stopped) {
		body.Set("properties.powerState.code", stopped)
	}
}

// presentCluster spells values as the caller's version does.
func presentCluster(_ *resource.Record, apiVersion string, response arm.Doc) {
	if apiVersion < skuRenameVersion && response.Has("sku") {
		response.Set("sku.name", "Basic")
		if response.Is("sku.tier", "Standard") {
			response.Set("sku.tier", "Paid")
		}
	}
	if apiVersion <= referenceVersion {
		if response.Is("properties.networkProfile.networkPolicy", "none") {
			response.Delete("properties.networkProfile.networkPolicy")
		}
		return
	}
	for _, addon := range response.Object("properties.addonProfiles") {
		if addon, ok := addon.(arm.Doc); ok {
			addon.Default("config", nil)
		}
	}
}
