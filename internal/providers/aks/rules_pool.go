package aks

import (
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/arm"
)

const maxPoolNodes = 1000

var (
	poolNameInvalid = arm.NewRule("pool-name", 400, "InvalidParameter", arm.Reported, "A pool's name is not up to 12 small letters and digits, starting with a letter.")
	poolMode        = arm.NewRule("pool-mode-invalid", 400, "InvalidParameter", arm.Inferred, "The mode is not exactly System, User or Gateway.")
	osSKUInvalid    = arm.NewRule("os-sku-invalid", 400, "InvalidOSSKU", arm.Inferred, "`osSKU` is unknown, or of the other `osType`.")
	sizeUnknown     = arm.NewRule("vm-size-unknown", 400, "VMSizeNotSupported", arm.Inferred, "The VM size fits no family's naming scheme.")
	noEphemeral     = arm.NewRule("ephemeral-unsupported", 400, "VMSizeDoesNotSupportEphemeralOS", arm.Reported, "An ephemeral OS disk on a size without local storage.")
	ephemeralSize   = arm.NewRule("ephemeral-too-large", 400, "VMCacheSizeTooSmall", arm.Reported, "An ephemeral OS disk is larger than the size's local storage.")
	diskTypeFixed   = arm.NewRule("immutable-os-disk-type", 400, "CannotChangeOSDiskType", arm.Inferred, "`osDiskType` changes.")
	configFixed     = arm.NewRule("immutable-kubelet-config", 400, "CustomKubeletConfigOrCustomLinuxOSConfigCanNotBeChanged", arm.Inferred, "`kubeletConfig` or `linuxOSConfig` changes.")
	zoneFormat      = arm.NewRule("zones-format", 400, "InvalidAvailabilityZoneFormat", arm.Inferred, "A zone is not a number.")
	zoneUnsupported = arm.NewRule("zones", 400, "AvailabilityZoneNotSupported", arm.Reported, "The region has no such zone.")

	countMissing    = arm.NewRule("count-missing", 400, "InvalidParameter", arm.Reported, "A scale-set pool has no `count`.")
	countRange      = arm.NewRule("count-range", 400, "InvalidParameter", arm.Reported, "`count` is over 1,000, or 0 on a System pool.")
	boundsOrder     = arm.NewRule("autoscale-bounds", 400, "InvalidParameter", arm.Inferred, "With autoscaling, `minCount` or `maxCount` is missing or out of order.")
	boundsUnused    = arm.NewRule("autoscale-bounds-without-autoscaling", 400, "AutoScalingNotEnabled", arm.Inferred, "`minCount` or `maxCount` without autoscaling.")
	enableAndScale  = arm.NewRule("autoscale-enable-and-scale", 400, "OperationNotAllowed", arm.Inferred, "One request turns autoscaling on and changes a `count` that was within the bounds.")
	maxPodsLow      = arm.NewRule("max-pods-low", 400, "InsufficientMaxPods", arm.Reported, "`maxPods` is under 10.")
	maxPodsTotal    = arm.NewRule("max-pods-total", 400, "InsufficientAgentPoolMaxPodsPerAgentPool", arm.Inferred, "A pool's `maxPods` times `count` is under 30.")
	maxPodsHigh     = arm.NewRule("max-pods-high", 400, "MaxPodsLimitExceeded", arm.Inferred, "`maxPods` is over 250.")
	systemTaint     = arm.NewRule("system-pool-taint", 400, "SystemPoolHasRestrictedTaint", arm.Recorded, "A System pool has a taint other than CriticalAddonsOnly or PreferNoSchedule.")
	systemSmall     = arm.NewRule("system-pool-small-vm", 400, "SystemPoolSkuTooLow", arm.Reported, "A System pool's size has under 2 cores or 4 GB.")
	systemWindows   = arm.NewRule("system-pool-windows", 400, "SystemPoolMustBeLinux", arm.Inferred, "A System pool runs Windows.")
	systemSpot      = arm.NewRule("spot-system", 400, "SystemPoolMustBeRegular", arm.Inferred, "A System pool is Spot.")
	systemStopped   = arm.NewRule("stop-system-pool", 400, "OperationNotAllowed", arm.Inferred, "A System pool is stopped.")
	spotSurge       = arm.NewRule("spot-upgrade-settings", 400, "InvalidParameter", arm.Reported, "A Spot pool has `maxSurge` or `maxUnavailable`.")
	spotPrice       = arm.NewRule("spot-price", 400, "InvalidParameter", arm.Inferred, "`spotMaxPrice` is neither -1 nor positive with at most five decimals.")
	surgeFormat     = arm.NewRule("surge-format", 400, "InvalidParameter", arm.Inferred, "`maxSurge` or `maxUnavailable` is neither a number nor a percentage.")
	windowsName     = arm.NewRule("windows-name-long", 400, "WindowsAgentPoolNameTooLong", arm.Reported, "A Windows pool's name has more than 6 characters.")
	windowsProfile  = arm.NewRule("windows-profile-missing", 400, "WindowsProfileMissing", arm.Reported, "A Windows pool on a cluster without a `windowsProfile`.")
	labelNamespace  = arm.NewRule("label-namespace", 400, "BadRequest", arm.Reported, "A node label is under kubernetes.io, k8s.io or kubernetes.azure.com, or is malformed.")
	labelReserved   = arm.NewRule("label-reserved-key", 400, "NodeLabelKeyNotAllowed", arm.Inferred, "The label `agentpool` is not the pool's name.")
	taintMalformed  = arm.NewRule("taint-malformed", 400, "InvalidParameter", arm.Inferred, "A taint is malformed or repeated.")
	localDNS        = arm.NewRule("localdns", 400, "InvalidParameter", arm.Recorded, "`localDNSProfile` has no valid mode, or overrides without the zones `.` and `cluster.local`.")
	poolNamePattern = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
)

var poolRules = []func(*poolChange) error{
	checkPoolName, checkFixedPool, checkMachines, checkZones, checkWindows, checkCount, checkAutoscaling, checkMaxPods,
	checkLabels, checkTaints, checkSystemPool, checkUpgradeSettings, checkSpotPrice, checkLocalDNS,
}

func checkPoolName(c *poolChange) error {
	if !poolNamePattern.MatchString(c.name) {
		return poolNameInvalid.Refuse("agentPoolProfile.name", "The pool name %q must be 1 to 12 small letters and digits, starting with a letter.", c.name)
	}
	modes := []string{"System", "User", "Gateway"}
	if c.preview() || !c.changed("mode") {
		modes = append(modes, "ManagedSystem", "Machines")
	}
	if !slices.Contains(modes, c.p.Text("mode")) {
		return poolMode.Refuse("agentPoolProfile.mode", "The mode is %q; it must be exactly one of %s.", c.p.Text("mode"), strings.Join(modes, ", "))
	}
	return nil
}

func checkFixedPool(c *poolChange) error {
	const resizeVersion = "2026-01-02"
	mayResize := c.pickedSize || c.p.Is("type", singleMachines) || c.preview() && c.apiVersion >= resizeVersion
	resized := mayResize && c.changed("vmSize")
	switch {
	case c.creating():
		return nil
	case c.changed("osDiskType") && !resized:
		return diskTypeFixed.Refuse("agentPoolProfile.osDiskType", "osDiskType is %s and cannot change. Make a new pool instead.", c.old.Text("osDiskType"))
	case c.changed("kubeletConfig", "linuxOSConfig"):
		return configFixed.Refuse("agentPoolProfile.kubeletConfig", "kubeletConfig and linuxOSConfig cannot change. Make a new pool instead.")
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
	if zones := func(p arm.Doc) []string { return slices.Sorted(slices.Values(p.Texts("availabilityZones"))) }; !slices.Equal(zones(c.p), zones(c.old)) {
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

func checkMachines(c *poolChange) error {
	for _, g := range groupsOf(c.p) {
		if _, known := parseSize(g.size); !known {
			return sizeUnknown.Refuse("agentPoolProfile.vmSize", "There is no VM size %q. Sizes look like Standard_D4ds_v5.", g.size)
		}
	}
	if strings.HasPrefix(c.p.Text("osSKU"), "Windows") != isWindows(c.p) {
		return osSKUInvalid.Refuse("agentPoolProfile.osSKU", "osSKU %s does not go with osType %s.", c.p.Text("osSKU"), c.p.Text("osType"))
	}
	switch room, disk := sizeOf(c.p).localGB, c.p.Int("osDiskSizeGB"); {
	case !c.p.Is("osDiskType", "Ephemeral"):
	case room < 30:
		return noEphemeral.Refuse("agentPoolProfile.osDiskType", "%s has no local storage for an ephemeral OS disk. Use Managed, or a size such as Standard_D4ds_v5.", groupsOf(c.p)[0].size)
	case disk > room:
		return ephemeralSize.Refuse("agentPoolProfile.osDiskSizeGB", "An ephemeral OS disk of %d GB does not fit on %s, which has room for %d GB.", disk, groupsOf(c.p)[0].size, room)
	}
	return nil
}

func checkZones(c *poolChange) error {
	const target = "agentPoolProfile.availabilityZone"
	offered := arm.Zones(c.region)
	for _, zone := range c.p.Texts("availabilityZones") {
		switch _, err := strconv.Atoi(zone); {
		case err != nil:
			return zoneFormat.Refuse(target, `The zone %q must be a number, such as "1".`, zone)
		case len(offered) == 0:
			return zoneUnsupported.Refuse(target, "The region %s has no availability zones.", c.region)
		case !slices.Contains(offered, zone):
			return zoneUnsupported.Refuse(target, "The region %s has no zone %s. It has %s.", c.region, zone, strings.Join(offered, ", "))
		}
	}
	return nil
}

func checkWindows(c *poolChange) error {
	switch {
	case !isWindows(c.p):
	case len(c.name) > 6:
		return windowsName.Refuse("agentPoolProfile.name", "A Windows pool's name may have 6 characters; %q has %d.", c.name, len(c.name))
	case !c.cluster.Has("windowsProfile"):
		return windowsProfile.Refuse("windowsProfile", "A Windows pool needs a cluster with a windowsProfile, which a cluster gets by naming networkPlugin azure.")
	}
	return nil
}

func checkCount(c *poolChange) error {
	selfSized := c.p.Has("virtualMachinesProfile") || c.p.Text("mode") == "ManagedSystem" || c.p.Text("mode") == "Machines"
	if !c.p.Has("count") && !selfSized {
		return countMissing.Refuse("properties.count", "The pool %q needs a count, even with autoscaling.", c.name)
	}
	least := 0
	if c.p.Text("mode") == "System" {
		least = 1
	}
	for _, g := range groupsOf(c.p) {
		if g.count < 0 || nodeCount(c.p) < least || nodeCount(c.p) > maxPoolNodes {
			return countRange.Refuse("agentPoolProfile.count", "The %s pool %q has count %d; it must be %d to %d.", c.p.Text("mode"), c.name, g.count, least, maxPoolNodes)
		}
	}
	if autoscaled(c.p) && c.p.Has("minCount") && c.p.Int("minCount") < least {
		return countRange.Refuse("agentPoolProfile.minCount", "The %s pool %q has minCount %d; it must be at least %d.", c.p.Text("mode"), c.name, c.p.Int("minCount"), least)
	}
	return nil
}

func checkAutoscaling(c *poolChange) error {
	least, most, before := c.p.Int("minCount"), c.p.Int("maxCount"), c.old.Int("count")
	switch {
	case !c.p.Bool("enableAutoScaling") && (c.p.Has("minCount") || c.p.Has("maxCount")):
		return boundsUnused.Refuse("agentPoolProfile.enableAutoScaling", "minCount and maxCount need enableAutoScaling to be true.")
	case !autoscaled(c.p):
	case !c.p.Has("minCount") || !c.p.Has("maxCount") || least > most || most > maxPoolNodes:
		return boundsOrder.Refuse("agentPoolProfile.minCount", "Autoscaling needs minCount and maxCount, in that order and at most %d; they are %v and %v.",
			maxPoolNodes, shown(c.p.Get("minCount")), shown(c.p.Get("maxCount")))
	case !c.creating() && !autoscaled(c.old) && c.changed("count") && least <= before && before <= most:
		return enableAndScale.Refuse("agentPoolProfile.count", "Turn autoscaling on with count left at %d, or scale in a request of its own.", before)
	}
	return nil
}

func checkMaxPods(c *poolChange) error {
	const target = "agentPoolProfile.maxPods"
	switch pods := c.p.Int("maxPods"); {
	case pods < 10:
		return maxPodsLow.Refuse(target, "maxPods is %d; it must be 10 to 250.", pods)
	case pods > 250:
		return maxPodsHigh.Refuse(target, "maxPods is %d; it must be 10 to 250.", pods)
	case c.p.Text("mode") != "Gateway" && nodeCount(c.p) > 0 && pods*mostNodes(c.p) < 30:
		return maxPodsTotal.Refuse(target, "%d nodes of %d pods leave no room for the 30 pods that a pool must hold.", mostNodes(c.p), pods)
	}
	return nil
}

func checkLabels(c *poolChange) error {
	labels := c.p.TextMap("nodeLabels")
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		value := labels[key]
		prefix, _, prefixed := strings.Cut(key, "/")
		within := func(domain string) bool { return prefixed && strings.HasSuffix("."+prefix, "."+domain) }
		switch err := labelProblem(key, value); {
		case err != nil:
			return labelNamespace.Refuse(key+"="+value, "The node label %s=%s is malformed: %v.", key, value, err)
		case key == "agentpool" && value != c.name:
			return labelReserved.Refuse(key+"="+value, "The label agentpool is AKS's own, and can only be %q.", c.name)
		case key == priorityLabel && value == "spot" && isSpot(c.p), within("kubelet.kubernetes.io"), within("node.kubernetes.io"):
		case within("kubernetes.azure.com"), within("kubernetes.io"), within("k8s.io"):
			return labelNamespace.Refuse(key+"="+value, "The node label %s lies under %s, which is reserved. Use a prefix of your own, or node.kubernetes.io.", key, prefix)
		}
	}
	return nil
}

func checkTaints(c *poolChange) error {
	seen := map[corev1.Taint]bool{}
	for _, text := range c.p.Texts("nodeTaints") {
		taint, err := parseTaint(text)
		if err != nil {
			return taintMalformed.Refuse("agentPoolProfile.nodeTaints", "The taint %q is malformed: %v.", text, err)
		}
		if taint.Value = ""; seen[taint] {
			return taintMalformed.Refuse("agentPoolProfile.nodeTaints", "The taint %q repeats the key and effect of another.", text)
		}
		seen[taint] = true
	}
	return nil
}

func checkSystemPool(c *poolChange) error {
	if c.p.Text("mode") != "System" || c.apiVersion < modesVersion {
		return nil
	}
	switch size := sizeOf(c.p); {
	case c.p.Is("powerState.code", stopped):
		return systemStopped.Refuse("agentPoolProfile.powerState", "A System pool cannot be stopped. Stop the cluster instead.")
	case !c.changed("mode", "vmSize", "nodeTaints"):
		return nil
	case isWindows(c.p):
		return systemWindows.Refuse("agentPoolProfile.osType", "A System pool must run Linux. Make %q a User pool.", c.name)
	case c.p.Has("scaleSetPriority"):
		return systemSpot.Refuse("agentPoolProfile.scaleSetPriority", "A System pool must have Regular priority. Make %q a User pool.", c.name)
	case size.cores < 2 || size.memoryGiB < 4:
		return systemSmall.Refuse("agentPoolProfile.vmSize", "A System pool needs 2 cores and 4 GB; %s has %d and %g.", groupsOf(c.p)[0].size, size.cores, size.memoryGiB)
	}
	for _, text := range c.p.Texts("nodeTaints") {
		if taint, _ := parseTaint(text); taint.Key != "CriticalAddonsOnly" && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			return systemTaint.Refuse("agentPoolProfile.nodeTaints", "A System pool cannot have the taint %q; only the key CriticalAddonsOnly or the effect PreferNoSchedule.", text)
		}
	}
	return nil
}

func checkUpgradeSettings(c *poolChange) error {
	for _, setting := range [][2]string{{"maxSurge", "agentPoolProfile.upgrade.maxSurge"}, {"maxUnavailable", "agentPoolProfile.upgradeSettings.maxUnavailable"}} {
		name, target := setting[0], setting[1]
		text := c.p.Text("upgradeSettings." + name)
		switch _, ok := nodesIn(text, 1); {
		case text == "":
		case isSpot(c.p):
			return spotSurge.Refuse(target, "A Spot pool cannot have %s, which is %q. Leave it out.", name, text)
		case !ok:
			return surgeFormat.Refuse(target, `%s is %q; it must be a number of nodes or a percentage, such as "1" or "33%%".`, name, text)
		}
	}
	return nil
}

func checkSpotPrice(c *poolChange) error {
	number, given := c.p.Get("spotMaxPrice").(json.Number)
	price, _ := number.Float64()
	// Some clients hold the price in 32 bits, which adds digits far behind the point.
	if steps := price * 1e5; given && price != -1 && (price <= 0 || math.Abs(steps-math.Round(steps)) > steps*1e-7) {
		return spotPrice.Refuse("agentPoolProfile.spotMaxPrice", "spotMaxPrice is %s; it must be -1, or positive with at most five decimals.", number)
	}
	return nil
}

func checkLocalDNS(c *poolChange) error {
	profile := c.p.Object("localDNSProfile")
	if profile == nil {
		return nil
	}
	if !profile.Has("mode") {
		return localDNS.Refuse("localDNSProfile.mode", "localDNSProfile needs a mode: Preferred, Required or Disabled.")
	}
	for _, name := range []string{"vnetDNSOverrides", "kubeDNSOverrides"} {
		overridden := profile.Has("vnetDNSOverrides") || profile.Has("kubeDNSOverrides")
		if zones := profile.Object(name); overridden && (zones["."] == nil || zones["cluster.local"] == nil) {
			return localDNS.Refuse("localDNSProfile."+name, `Once there are overrides, %s needs the zones "." and "cluster.local".`, name)
		}
	}
	return nil
}
