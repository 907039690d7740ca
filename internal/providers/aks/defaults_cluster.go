package aks

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
)

const (
	officialSupport = "KubernetesOfficial"
	longTermSupport = "AKSLongTermSupport"
	// Names under localhost never leave the machine, and lie in no domain of Azure's.
	domain = "aksle.localhost"
)

var clusterDefaults = arm.Doc{
	"enableRBAC":                true,
	"supportPlan":               officialSupport,
	"powerState.code":           running,
	"oidcIssuerProfile.enabled": true,
	"autoUpgradeProfile.nodeOSUpgradeChannel":   "NodeImage",
	"storageProfile.diskCSIDriver.enabled":      true,
	"storageProfile.diskCSIDriver.version":      "v1",
	"storageProfile.fileCSIDriver.enabled":      true,
	"storageProfile.snapshotController.enabled": true,
	"securityProfile":                           arm.Doc{},
	"workloadAutoScalerProfile":                 arm.Doc{},
	"metricsProfile.costAnalysis.enabled":       false,
	"nodeProvisioningProfile.mode":              "Manual",
	"nodeProvisioningProfile.defaultNodePools":  "Auto",
	"bootstrapProfile.artifactSource":           "Direct",
	"hostedSystemProfile.enabled":               false,
	"enableFIPS":                                false,
}

// Previews show these parts of Azure's own control plane.
var controlPlanePlugins = strings.Fields(`azure-monitor-metrics-ccp gpu-provisioner karpenter kubelet-serving-csr-approver
	live-patching-controller static-egress-controller`)

func defaultCluster(c *clusterChange) {
	defaultSKU(c.body)
	if c.creating() {
		defaultNewCluster(c)
	}
	c.p.Default("kubernetesVersion", minorOf(c.versions.defaultVersion()))
	for path, value := range clusterDefaults {
		c.p.Default(path, value)
	}
	for _, plugin := range controlPlanePlugins {
		c.p.Default("controlPlanePluginProfiles."+plugin+".enableV2", true)
	}
	defaultNetwork(c)
	defaultNames(c)
	if c.p.Has("autoScalerProfile") {
		defaultAutoscalerProfile(c.p)
	}
	if c.p.Has("windowsProfile") {
		c.p.Default("windowsProfile.enableCSIProxy", true)
	}
	if c.p.Has("securityProfile.workloadIdentity") {
		c.p.Default("securityProfile.workloadIdentity.enabled", false)
	}
	if c.p.Is("serviceMeshProfile.mode", "Istio") {
		c.p.Default("serviceMeshProfile.istio.components", arm.Doc{})
	}
	if c.old.Has("aadProfile") && !c.p.Has("aadProfile.serverAppID") && !c.p.Bool("aadProfile.managed") {
		c.p.Set("aadProfile", c.old.Get("aadProfile")) // an empty profile does not switch Entra off
	}
	c.p.DeleteEmpty("addonProfiles", "identityProfile", "aadProfile", "apiServerAccessProfile.authorizedIPRanges")
}

func defaultSKU(body arm.Doc) {
	if body.Is("sku.name", "Automatic") {
		body.Default("sku.tier", "Standard")
	} else {
		body.Set("sku.name", "Base")
	}
	if body.Is("sku.tier", "Paid") {
		body.Set("sku.tier", "Standard")
	}
	body.Default("sku.tier", "Free")
	body.Default("kind", body.Text("sku.name"))
}

func defaultNewCluster(c *clusterChange) {
	c.p.Set("resourceUID", strings.ReplaceAll(uuid.NewString(), "-", "")[:24])
	c.p.Set("maxAgentPools", maxPools)
	if c.body.Is("sku.name", "Automatic") {
		c.p.Default("dnsPrefix", strings.ReplaceAll(c.id.Name()[:min(len(c.id.Name()), 50)], "_", "-")+"-dns")
		c.p.Default("aadProfile", arm.Doc{"managed": true, "enableAzureRBAC": true})
		c.p.Default("disableLocalAccounts", true)
		if len(c.p.Objects("agentPoolProfiles")) == 0 {
			c.p.Set("agentPoolProfiles", []arm.Doc{{"name": "systempool", "mode": "System", "count": 3}})
		}
	}
	profiles := c.p.Objects("agentPoolProfiles")
	if slices.ContainsFunc(profiles, func(p arm.Doc) bool { return p.Is("type", availabilitySet) }) {
		c.p.Set("maxAgentPools", 1)
	}
	// Before there were modes, the first pool that could be was the system pool.
	if i := slices.IndexFunc(profiles, func(p arm.Doc) bool { return !isWindows(p) }); i >= 0 && c.apiVersion < modesVersion {
		profiles[i].Set("mode", "System")
	}
}

func defaultNames(c *clusterChange) {
	p := c.p
	p.Default("nodeResourceGroup", fmt.Sprintf("MC_%s_%s_%s", c.id.Group(), c.id.Name(), c.region))
	if c.old.Is("nodeResourceGroup", p.Text("nodeResourceGroup")) {
		p.Set("nodeResourceGroup", c.old.Get("nodeResourceGroup"))
	}
	label := p.Text("dnsPrefix") + p.Text("fqdnSubdomain") + "-" + strings.ToLower(rand.Text()[:8])
	label = strings.ToLower(label)
	p.Default("azurePortalFQDN", label+".portal.hcp."+c.region+"."+domain)
	if isPrivate(p) {
		p.Default("apiServerAccessProfile.privateDNSZone", "system")
		p.Default("apiServerAccessProfile.enablePrivateClusterPublicFQDN", true)
		p.Default("privateFQDN", label+"."+uuid.NewString()+".privatelink."+c.region+"."+domain)
	}
	p.Default("fqdn", label+".hcp."+c.region+"."+domain)
	if isPrivate(p) && !p.Bool("apiServerAccessProfile.enablePrivateClusterPublicFQDN") {
		p.Delete("fqdn")
	}
}

func isPrivate(cluster arm.Doc) bool {
	return cluster.Bool("apiServerAccessProfile.enablePrivateCluster")
}

var autoscalerDefaults = arm.Doc{
	"balance-similar-node-groups": "false", "daemonset-eviction-for-empty-nodes": false, "daemonset-eviction-for-occupied-nodes": true,
	"expander": "random", "ignore-daemonsets-utilization": false, "max-empty-bulk-delete": "10", "max-graceful-termination-sec": "600",
	"max-node-provision-time": "15m", "max-total-unready-percentage": "45", "new-pod-scale-up-delay": "0s", "ok-total-unready-count": "3",
	"scale-down-delay-after-add": "10m", "scale-down-delay-after-delete": "10s", "scale-down-delay-after-failure": "3m",
	"scale-down-unneeded-time": "10m", "scale-down-unready-time": "20m", "scale-down-utilization-threshold": "0.5", "scan-interval": "10s",
	"skip-nodes-with-local-storage": "false", "skip-nodes-with-system-pods": "true",
}

func defaultAutoscalerProfile(cluster arm.Doc) {
	for name, value := range autoscalerDefaults {
		cluster.Default("autoScalerProfile."+name, value)
	}
}
