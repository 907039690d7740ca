package admit

import (
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

// storedSettings are those that Azure fills in, and on which nothing here acts.
var storedSettings = change.Feature{
	Defaults: defaultStoredSettings,
}

// Previews show these parts of Azure's own control plane.
var controlPlanePlugins = strings.Fields(`azure-monitor-metrics-ccp gpu-provisioner karpenter kubelet-serving-csr-approver
	live-patching-controller static-egress-controller`)

func defaultStoredSettings(c *change.Cluster) {
	c.Fill(arm.Doc{
		"autoUpgradeProfile.nodeOSUpgradeChannel": "NodeImage", "metricsProfile.costAnalysis.enabled": false,
		"bootstrapProfile.artifactSource": "Direct", "hostedSystemProfile.enabled": false, "enableFIPS": false,
	})
	for _, plugin := range controlPlanePlugins {
		c.New.Default("controlPlanePluginProfiles."+plugin+".enableV2", true)
	}
}
