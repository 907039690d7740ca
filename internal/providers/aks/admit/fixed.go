package admit

import (
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var fixedProperties = feature{
	rules:     []clusterRule{checkFixedCluster},
	poolRules: []poolRule{checkFixedPool},
}

var (
	immutable = arm.NewRule("immutable", 400, "PropertyChangeNotAllowed", arm.Reported,
		"A fixed property changes. Of a cluster: `dnsPrefix`, `nodeResourceGroup`, `enableRBAC`, the service CIDR, the DNS "+
			"address, the private setting, the Linux user and SSH key. "+
			"Of a pool: size, zones, `maxPods`, public IPs, priority and price, OS, disk size, type, subnets.")
	diskTypeFixed = arm.NewRule("immutable-os-disk-type", 400, "CannotChangeOSDiskType", arm.Inferred, "`osDiskType` changes.")
	configFixed   = arm.NewRule("immutable-kubelet-config", 400,
		"CustomKubeletConfigOrCustomLinuxOSConfigCanNotBeChanged", arm.Inferred, "`kubeletConfig` or `linuxOSConfig` changes.")
)

// sameSetting takes an absent value and false for the same.
func sameSetting(a, b any) bool {
	return arm.Equal(a, b) || (a == nil || a == false) && (b == nil || b == false)
}

// keepFixed refuses a change to any of the paths, which map to the targets that Azure names.
func (c change) keepFixed(paths ...[2]string) error {
	for _, pair := range paths {
		path, target := pair[0], pair[1]
		if before, after := c.old.Get(path), c.p.Get(path); !c.creating() && !sameSetting(before, after) {
			return immutable.Refuse(target, "%s is %v and cannot change to %v. Make a new resource instead.", path, shown(before), shown(after))
		}
	}
	return nil
}

func checkFixedCluster(c *clusterChange) error {
	fixed := [][2]string{
		{"dnsPrefix", "dnsPrefix"}, {"fqdnSubdomain", "fqdnSubdomain"}, {"nodeResourceGroup", "nodeResourceGroup"},
		{"enableRBAC", "enableRBAC"},
		{"networkProfile.serviceCidr", "networkProfile.serviceCIDR"}, {"networkProfile.dnsServiceIP", "networkProfile.dnsServiceIP"},
	}
	if !c.p.Bool("apiServerAccessProfile.enableVnetIntegration") {
		fixed = append(fixed, [2]string{"apiServerAccessProfile.enablePrivateCluster", "apiServerAccessProfile.enablePrivateCluster"})
	}
	if c.old.Has("linuxProfile") {
		fixed = append(fixed, [2]string{"linuxProfile.adminUsername", "linuxProfile.adminUsername"})
	}
	return c.keepFixed(fixed...)
}

func checkFixedPool(c *poolChange) error {
	const resizeVersion = "2026-01-02"
	mayResize := c.pickedSize || c.p.Is("type", model.SingleMachines) || arm.IsPreview(c.apiVersion) && c.apiVersion >= resizeVersion
	resized := mayResize && c.changed("vmSize")
	switch {
	case c.creating():
		return nil
	case c.changed("osDiskType") && !resized:
		return diskTypeFixed.Refuse("agentPoolProfile.osDiskType",
			"osDiskType is %s and cannot change. Make a new pool instead.", c.old.Text("osDiskType"))
	case c.changed("kubeletConfig", "linuxOSConfig"):
		return configFixed.Refuse("agentPoolProfile.kubeletConfig",
			"kubeletConfig and linuxOSConfig cannot change. Make a new pool instead.")
	}
	paths := strings.Fields("enableNodePublicIP maxPods scaleSetPriority spotMaxPrice osType type")
	if !resized {
		paths = append(paths, "vmSize")
	}
	// At the first versions, the default was 100 GB and later 128, so a client may hold either.
	eitherDefault := c.apiVersion <= modesVersion && c.old.Int("osDiskSizeGB") == 100 && c.p.Int("osDiskSizeGB") == 128
	if !resized && !eitherDefault {
		paths = append(paths, "osDiskSizeGB")
	}
	for _, subnet := range []string{"vnetSubnetID", "podSubnetID"} {
		if !arm.CleanID(c.p.Text(subnet)).Is(arm.CleanID(c.old.Text(subnet))) {
			paths = append(paths, subnet)
		}
	}
	if zones := func(p arm.Doc) []string { return slices.Sorted(slices.Values(p.Texts("availabilityZones"))) }; !slices.Equal(zones(c.p),
		zones(c.old)) {
		paths = append(paths, "availabilityZones")
	}
	var fixed [][2]string
	for _, path := range paths {
		fixed = append(fixed, [2]string{path, "agentPoolProfile." + path})
	}
	if isWindows(c.old) { // only Linux pools can move to another system in place
		fixed = append(fixed, [2]string{"osSKU", "agentPoolProfile.OSSKU"})
	}
	return c.keepFixed(fixed...)
}
