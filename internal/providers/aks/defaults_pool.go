package aks

import (
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
)

const (
	defaultSize          = "Standard_D4ds_v5"
	scaleSetVersion      = "2019-04-01"
	ephemeralDiskVersion = "2020-09-01"
)

func defaultPool(c *poolChange) {
	dropUnset(c)
	p := c.p
	if c.apiVersion < scaleSetVersion {
		p.Default("type", availabilitySet)
	}
	p.Default("type", scaleSet)
	p.Default("mode", "User")
	p.Default("osType", "Linux")
	if isWindows(p) {
		p.Default("osSKU", "Windows2022")
	}
	p.Default("osSKU", "Ubuntu")
	if !p.Is("type", singleMachines) || !p.Has("virtualMachinesProfile") {
		p.Default("vmSize", defaultSize)
	}
	if arm.Same(p.Text("vmSize"), c.old.Text("vmSize")) && p.Has("vmSize") {
		p.Set("vmSize", c.old.Text("vmSize"))
	}
	if !c.creating() && !p.Has("count") && c.old.Has("count") && (autoscaled(p) || c.given.Has("name")) {
		p.Set("count", c.old.Get("count"))
	}
	p.Default("maxPods", defaultMaxPods(c))
	defaultDisk(c)
	for path, value := range map[string]any{
		"kubeletDiskType": "OS", "scaleDownMode": "Delete", "enableNodePublicIP": false, "enableFIPS": false, "powerState.code": running,
		"securityProfile.sshAccess": "LocalUser", "securityProfile.enableVTPM": false, "securityProfile.enableSecureBoot": false,
	} {
		p.Default(path, value)
	}
	if p.Has("upgradeSettingsBlueGreen") {
		p.Default("upgradeStrategy", "Rolling")
	}
	if isSpot(p) {
		defaultSpot(p)
	} else {
		defaultSurge(p)
	}
	p.DeleteEmpty("nodeLabels", "nodeTaints", "tags", "availabilityZones", "nodeInitializationTaints")
}

// dropUnset removes the values that clients send to mean "unset".
func dropUnset(c *poolChange) {
	p := c.p
	for _, path := range []string{"osDiskSizeGB", "maxPods"} {
		if p.Int(path) == 0 {
			p.Delete(path)
			if c.old.Has(path) {
				p.Set(path, c.old.Get(path))
			}
		}
	}
	if !p.Bool("enableAutoScaling") && p.Int("minCount") == 0 && p.Int("maxCount") == 0 {
		p.Delete("minCount", "maxCount")
	}
	if !p.Has("scaleSetPriority") || p.Is("scaleSetPriority", "Regular") {
		p.Delete("scaleSetPriority", "scaleSetEvictionPolicy", "spotMaxPrice")
	}
	p.DeleteEmpty("kubeletConfig", "linuxOSConfig")
}

func defaultMaxPods(c *poolChange) int {
	network := c.cluster.Object("networkProfile")
	switch {
	case network.Is("networkPlugin", "kubenet") || c.p.Has("podSubnetID"):
		return 110
	case isFlat(network):
		return 30
	}
	return 250
}

func defaultDisk(c *poolChange) {
	p, size := c.p, sizeOf(c.p)
	wanted := 128
	if p.Has("osDiskSizeGB") {
		wanted = p.Int("osDiskSizeGB")
	}
	if size.localGB >= wanted && c.apiVersion >= ephemeralDiskVersion {
		p.Default("osDiskType", "Ephemeral")
	}
	p.Default("osDiskType", "Managed")
	switch {
	case p.Is("osDiskType", "Ephemeral") && size.localGB >= 128:
		wanted = min(size.localGB, 2040)
	case p.Is("osDiskType", "Ephemeral"):
		wanted = max(size.localGB, 30)
	case c.apiVersion <= modesVersion:
		wanted = 100
	case size.cores >= 64:
		wanted = 1024
	case size.cores >= 16:
		wanted = 512
	case size.cores >= 8:
		wanted = 256
	}
	p.Default("osDiskSizeGB", wanted)
}

func defaultSpot(p arm.Doc) {
	p.Default("scaleSetEvictionPolicy", "Delete")
	p.Default("spotMaxPrice", -1)
	p.Default("upgradeSettings", arm.Doc{})
	if labels := p.Ensure("nodeLabels"); labels[priorityLabel] == nil {
		labels[priorityLabel] = "spot"
	}
	if taints := p.Texts("nodeTaints"); !slices.Contains(taints, spotTaint) {
		p.Set("nodeTaints", append(taints, spotTaint))
	}
}

func defaultSurge(p arm.Doc) {
	if unavailable, _ := nodesIn(p.Text("upgradeSettings.maxUnavailable"), 100); unavailable > 0 {
		p.Default("upgradeSettings.maxSurge", "0")
	}
	p.Default("upgradeSettings.maxSurge", "10%")
	p.Default("upgradeSettings.maxUnavailable", "0")
}
