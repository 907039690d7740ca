// Package present shows clusters and their children as Azure was recorded to, where that differs from what is stored.
package present

import (
	"maps"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/offer"
)

const (
	// skuRenameVersion is the api-version at which Basic and Paid become Base and Standard.
	skuRenameVersion = "2023-02-01"
	// lastWithoutOverlay is the newest api-version that was seen to hide an overlay's range, and the policy "none".
	lastWithoutOverlay = "2023-01-01"
)

// Cluster spells values as the caller's version does.
func Cluster(record *resource.Record, apiVersion string, response arm.Doc) {
	p := response.Object("properties")
	hideNewer(apiVersion, p, previewFields)
	hideEnvelope(apiVersion, response, response)
	for _, pool := range p.Objects("agentPoolProfiles") {
		profile(apiVersion, pool)
	}
	apiServerAccess(p)
	network(record, apiVersion, p.Object("networkProfile"))
	if apiVersion < skuRenameVersion && response.Has("sku") {
		if response.Is("sku.name", "Base") { // Automatic keeps its name, or a client that sends it back would leave that SKU
			response.Set("sku.name", "Basic")
		}
		if response.Is("sku.tier", "Standard") {
			response.Set("sku.tier", "Paid")
		}
	}
	if metrics := p.Object("azureMonitorProfile.metrics.kubeStateMetrics"); metrics != nil {
		metrics.Default("metricLabelsAllowlist", "")
		metrics.Default("metricAnnotationsAllowList", "")
	}
	for _, value := range p.Object("addonProfiles") {
		if addon, ok := value.(arm.Doc); ok && apiVersion > change.ReferenceVersion {
			addon.Default("config", nil)
		}
	}
}

func apiServerAccess(p arm.Doc) {
	access := p.Object("apiServerAccessProfile")
	if access.Bool("enableVnetIntegration") {
		access.Default("subnetId", "")
		p.Delete("privateLinkResources")
	}
	if !access.Bool("disableRunCommand") {
		access.Delete("disableRunCommand")
	}
}

func network(record *resource.Record, apiVersion string, n arm.Doc) {
	const poolType = "loadBalancerProfile.backendPoolType"
	if rest, ok := strings.CutPrefix(n.Text(poolType), "Node"); ok {
		n.Set(poolType, "node"+rest) // against its own definition
	}
	if apiVersion > lastWithoutOverlay || arm.IsPreview(apiVersion) {
		return
	}
	if n.Is("networkPolicy", "none") {
		n.Delete("networkPolicy")
	}
	if apiVersion > change.ReferenceVersion && record.Body.Is("properties.networkProfile.networkPluginMode", "overlay") {
		n.Delete("podCidr", "podCidrs")
	}
}

// A preview sees every field. These are filled in, so they would show at previews from before their time.
var (
	previewFields = map[string]string{
		"hostedSystemProfile": "2025-09-02", "enableFIPS": "2025-09-02", "controlPlanePluginProfiles.gpu-provisioner": "2025-04-02",
		"controlPlanePluginProfiles.kubelet-serving-csr-approver": "2025-02-02", "nodeProvisioningProfile.defaultNodePools": "2025-03-02",
	}
	previewPoolFields = map[string]string{"upgradeStrategy": "2025-07-02"}
)

func hideNewer(apiVersion string, p arm.Doc, since map[string]string) {
	for path, first := range since {
		if arm.IsPreview(apiVersion) && apiVersion < first {
			p.Delete(path)
		}
	}
}

// hideEnvelope drops what the definitions have and Azure has not been seen to return. The ETag header stays.
func hideEnvelope(apiVersion string, response, tagged arm.Doc) {
	const lastWithoutETag = "2025-08-01"
	if response.Delete("systemData"); !arm.IsPreview(apiVersion) && apiVersion <= lastWithoutETag {
		tagged.Delete("eTag")
	}
}

// Pool is Cluster for a pool.
func Pool(_ *resource.Record, apiVersion string, response arm.Doc) {
	response.Delete("systemData")
	profile(apiVersion, response.Object("properties"))
}

func profile(apiVersion string, p arm.Doc) {
	hideNewer(apiVersion, p, previewPoolFields)
	hideEnvelope(apiVersion, nil, p)
	if p.Is("mode", "Machines") { // each machine has its own settings
		maps.DeleteFunc(p, func(name string, _ any) bool {
			return !slices.Contains([]string{"name", "mode", "type", "provisioningState", "powerState", "eTag", "upgradeStrategy"}, name)
		})
	}
	if p.Is("mode", "ManagedSystem") { // AKS chooses its machines, and their number
		p.Delete("osDiskSizeGB", "enableAutoScaling")
	}
	for _, status := range p.Objects("virtualMachineNodesStatus") {
		if size, _ := offer.ParseSize(status.Text("size")); size.Offered() {
			status.Set("size", size.Name)
		}
	}
}

// Child is for bindings and maintenance configurations.
func Child(_ *resource.Record, _ string, response arm.Doc) { response.Delete("systemData") }
