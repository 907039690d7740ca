package admit

import (
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
)

// storedSettings are those that Azure fills in, and on which nothing here acts.
var storedSettings = feature{
	defaults: defaultStoredSettings,
}

// Previews show these parts of Azure's own control plane.
var controlPlanePlugins = strings.Fields(`azure-monitor-metrics-ccp gpu-provisioner karpenter kubelet-serving-csr-approver
	live-patching-controller static-egress-controller`)

func defaultStoredSettings(c *clusterChange) {
	c.fill(arm.Doc{
		"autoUpgradeProfile.nodeOSUpgradeChannel": "NodeImage", "metricsProfile.costAnalysis.enabled": false,
		"bootstrapProfile.artifactSource": "Direct", "hostedSystemProfile.enabled": false, "enableFIPS": false,
	})
	for _, plugin := range controlPlanePlugins {
		c.p.Default("controlPlanePluginProfiles."+plugin+".enableV2", true)
	}
}
