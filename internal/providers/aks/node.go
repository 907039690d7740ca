package aks

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/nodes"
)

// How a machine shows in Kubernetes, with AKS's names and labels.

func scaleSetName(pool *resource.Record) string {
	if isWindows(properties(pool)) {
		return "aks" + pool.ID.Name()
	}
	return fmt.Sprintf("aks-%s-%08d-vmss", pool.ID.Name(), crc32.ChecksumIEEE([]byte(pool.UID))%1e8)
}

func machineName(pool *resource.Record, m machine) string {
	set := scaleSetName(pool)
	switch p := properties(pool); {
	case p.Is("type", availabilitySet):
		return strings.TrimSuffix(set, "vmss") + strconv.Itoa(m.Index)
	case p.Is("type", singleMachines):
		return strings.TrimSuffix(set, "s") + strconv.Itoa(m.Index+1)
	}
	return fmt.Sprintf("%s%06s", set, strconv.FormatInt(int64(m.Index), 36))
}

func virtualMachineID(cluster, pool *resource.Record, m machine) arm.ID {
	compute := arm.GroupID(cluster.ID.Subscription(), strings.ToLower(nodeGroupID(cluster).Name())).Child("providers", "Microsoft.Compute")
	if properties(pool).Is("type", scaleSet) {
		return compute.Child("virtualMachineScaleSets", scaleSetName(pool), "virtualMachines", strconv.Itoa(m.Index))
	}
	return compute.Child("virtualMachines", machineName(pool, m))
}

func describeNode(cluster, pool *resource.Record, m machine) nodes.Node {
	p := properties(pool)
	size, _ := parseSize(m.Size) // checked on admission
	node := nodes.Node{
		Name: machineName(pool, m), ProviderID: "azure://" + string(virtualMachineID(cluster, pool, m)), InternalIP: m.Address,
		Info: corev1.NodeSystemInfo{
			KubeletVersion: "v" + m.Build.Version, OperatingSystem: strings.ToLower(p.Text("osType")), Architecture: "amd64", OSImage: osImage(m.Build.Image),
		},
	}
	node.UnsafeSysctls = p.Texts("kubeletConfig.allowedUnsafeSysctls")
	if size.arm {
		node.Info.Architecture = "arm64"
	}
	if p.Bool("enableNodePublicIP") {
		node.ExternalIP = arm.DocumentationAddress(node.ProviderID, false)
	}
	if m.FirstPodAddress.IsValid() {
		node.FirstPodIPs = append(node.FirstPodIPs, m.FirstPodAddress)
	}
	for _, cidr := range m.PodCIDRs {
		node.PodCIDRs = append(node.PodCIDRs, cidr.String())
		node.FirstPodIPs = append(node.FirstPodIPs, cidr.Addr().Next().Next()) // after the gateway
	}
	for _, text := range p.Texts("nodeTaints") {
		taint, _ := parseTaint(text) // checked on admission
		node.Taints = append(node.Taints, taint)
	}
	node.Capacity, node.Allocatable = nodeResources(size, p.Int("maxPods"), p.Int("osDiskSizeGB"))
	node.Labels = nodeLabels(cluster, pool, m, size, node)
	return node
}

func osImage(image string) string {
	switch family := strings.Split(image, "-"); family[0] {
	case "AKSWindows":
		return "Windows Server " + family[1] + " Datacenter"
	case "AKSUbuntu":
		return "Ubuntu " + family[1][:2] + "." + family[1][2:4] + " LTS"
	}
	return "Microsoft Azure Linux 3.0"
}

// nodeResources leaves out of what is allocatable what AKS keeps for the system.
func nodeResources(size vmSize, pods, diskGB int) (capacity, allocatable corev1.ResourceList) {
	const mebi, evictionMiB = 1 << 20, 100
	memoryMiB := int64(size.memoryGiB * 1024)
	reservedMiB := min(int64(20*pods+50), memoryMiB/4) + evictionMiB
	reservedMilli := 60 + 40*min(size.cores-1, 1) + 20*min(max(size.cores-2, 0), 2) + 10*max(size.cores-4, 0)
	list := func(milli, memoryMiB, diskMiB int64) corev1.ResourceList {
		resources := corev1.ResourceList{
			corev1.ResourceCPU:              *quantity.NewMilliQuantity(milli, quantity.DecimalSI),
			corev1.ResourceMemory:           *quantity.NewQuantity(memoryMiB*mebi, quantity.BinarySI),
			corev1.ResourceEphemeralStorage: *quantity.NewQuantity(diskMiB*mebi, quantity.BinarySI),
			corev1.ResourcePods:             *quantity.NewQuantity(int64(pods), quantity.DecimalSI),
		}
		if size.gpus > 0 {
			resources["nvidia.com/gpu"] = *quantity.NewQuantity(int64(size.gpus), quantity.DecimalSI)
		}
		return resources
	}
	milli, diskMiB := int64(size.cores)*1000, int64(diskGB)*1024
	return list(milli, memoryMiB, diskMiB), list(milli-int64(reservedMilli), memoryMiB-reservedMiB, diskMiB*9/10)
}

func nodeLabels(cluster, pool *resource.Record, m machine, size vmSize, node nodes.Node) map[string]string {
	p, region, zone := properties(pool), cluster.Body.Text("location"), "0"
	if m.Zone != "" {
		zone = region + "-" + m.Zone
	}
	labels := p.TextMap("nodeLabels")
	maps.Copy(labels, map[string]string{
		"agentpool": pool.ID.Name(), corev1.LabelHostname: node.Name,
		corev1.LabelOSStable: node.Info.OperatingSystem, "beta.kubernetes.io/os": node.Info.OperatingSystem,
		corev1.LabelArchStable: node.Info.Architecture, "beta.kubernetes.io/arch": node.Info.Architecture,
		corev1.LabelInstanceTypeStable: m.Size, corev1.LabelInstanceType: m.Size,
		corev1.LabelTopologyRegion: region, corev1.LabelFailureDomainBetaRegion: region,
		corev1.LabelTopologyZone: zone, corev1.LabelFailureDomainBetaZone: zone,
		"kubernetes.io/role": "agent", "node-role.kubernetes.io/agent": "",
	})
	for name, value := range azureLabels(cluster, pool, m, size) {
		if value = labelValue(value); value != "" {
			labels["kubernetes.azure.com/"+name] = value
			if strings.HasPrefix(name, "storage") {
				labels[name] = value
			}
		}
	}
	return labels
}

// azureLabels are those under kubernetes.azure.com. An empty one does not apply.
func azureLabels(cluster, pool *resource.Record, m machine, size vmSize) map[string]string {
	c, p := properties(cluster), properties(pool)
	when := func(applies bool, value string) string {
		if applies {
			return value
		}
		return ""
	}
	subnet, priority := subnetOf(p, "vnetSubnetID"), strings.ToLower(p.Text("scaleSetPriority"))
	effectiveSKU := map[string]string{"Ubuntu": "Ubuntu2204", "AzureLinux": "AzureLinux3"}[p.Text("osSKU")]
	return map[string]string{
		"agentpool": pool.ID.Name(), "cluster": c.Text("nodeResourceGroup"), "mode": strings.ToLower(p.Text("mode")), "role": "agent", "managedby": "aks",
		"priority": cmp.Or(priority, "regular"), "scalesetpriority": priority,
		"node-image-version": m.Build.Image, "nodepool-type": p.Text("type"),
		"os-sku": p.Text("osSKU"), "os-sku-requested": p.Text("osSKU"), "os-sku-effective": cmp.Or(effectiveSKU, p.Text("osSKU")),
		"sku-cpu": strconv.Itoa(size.cores), "sku-memory": strconv.Itoa(int(size.memoryGiB * 1024)),
		"storageprofile": strings.ToLower(p.Text("osDiskType")), "storagetier": cmp.Or(when(size.premium, "Premium_LRS"), "Standard_LRS"),
		"network-name": cmp.Or(subnet.Parent().Name(), "aks-vnet"), "network-subnet": cmp.Or(subnet.Name(), "aks-subnet"),
		"accelerator": when(size.gpus > 0, "nvidia"), "fips_enabled": when(p.Bool("enableFIPS"), "true"),
		"ppg": arm.ID(p.Text("proximityPlacementGroupID")).Name(), "encrypted-set": arm.ID(c.Text("diskEncryptionSetID")).Name(),
		"kubelet-identity-client-id": cmp.Or(c.Text(kubeletPath+".clientId"), c.Text("servicePrincipalProfile.clientId")),
	}
}

// labelValue fits a name from Azure, which allows more characters and length, into a label.
func labelValue(name string) string {
	value := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.' {
			return r
		}
		return '-'
	}, name)
	return strings.Trim(value[:min(len(value), validation.LabelValueMaxLength)], "-_.")
}

func (p *poolState) isDown(m machine) bool {
	return m.Deallocated || slices.Contains(p.DownZones, m.Zone)
}

// describeNodes describes those of a pool's machines that stay.
func describeNodes(cluster, pool *resource.Record) (described []nodes.Node) {
	state := poolOf(pool)
	for _, m := range state.Machines {
		if m.Leaving == staying {
			node := describeNode(cluster, pool, m)
			node.Down = state.isDown(m)
			described = append(described, node)
		}
	}
	return described
}
