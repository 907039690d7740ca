package agentpool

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

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/offer"
)

// How a machine shows in Kubernetes, with AKS's names and labels.

// ScaleSetName is that of the pool's scale set.
func ScaleSetName(pool *model.Pool) string {
	if pool.Windows() {
		return "aks" + pool.ID.Name()
	}
	return fmt.Sprintf("aks-%s-%08d-vmss", pool.ID.Name(), crc32.ChecksumIEEE([]byte(pool.UID))%1e8)
}

// MachineName is also the name of the machine's node.
func MachineName(pool *model.Pool, m model.Machine) string {
	if m.Name != "" {
		return m.Name
	}
	set := ScaleSetName(pool)
	switch pool.Kind {
	case model.AvailabilitySet:
		return strings.TrimSuffix(set, "vmss") + strconv.Itoa(m.Index)
	case model.SingleMachines:
		return strings.TrimSuffix(set, "s") + strconv.Itoa(m.Index+1)
	}
	return fmt.Sprintf("%s%06s", set, strconv.FormatInt(int64(m.Index), 36))
}

func machineNames(pool *model.Pool, departures ...model.Departure) (names []string) {
	for _, m := range pool.Machines {
		if slices.Contains(departures, m.Leaving) {
			names = append(names, MachineName(pool, m))
		}
	}
	return names
}

// VirtualMachineID is the id that the machine has on Azure.
func VirtualMachineID(cluster *model.Cluster, pool *model.Pool, m model.Machine) arm.ID {
	compute := arm.GroupID(cluster.ID.Subscription(), arm.Fold(cluster.NodeGroup)).Child("providers", "Microsoft.Compute")
	if pool.Kind == model.ScaleSet {
		return compute.Child("virtualMachineScaleSets", ScaleSetName(pool), "virtualMachines", strconv.Itoa(m.Index))
	}
	return compute.Child("virtualMachines", MachineName(pool, m))
}

// describeNodes describes those of a pool's machines that stay, or are set aside.
func describeNodes(cluster *model.Cluster, pool *model.Pool) []nodes.Node {
	return describeMachines(cluster, pool, pool.AllMachines())
}

func describeMachines(cluster *model.Cluster, pool *model.Pool, machines []model.Machine) (described []nodes.Node) {
	for _, m := range machines {
		if m.Leaving != model.AfterDrain && m.Leaving != model.AtOnce {
			node := describeNode(cluster, pool, m)
			node.Down = pool.IsDown(m)
			described = append(described, node)
		}
	}
	return described
}

// nodeDigest changes with whatever of its own a pool's nodes show, but for which machines there are.
func nodeDigest(pool *model.Pool) string {
	var down []int
	var own []any
	for _, m := range pool.AllMachines() {
		if pool.IsDown(m) {
			down = append(down, m.Index)
		}
		if m.Own != nil {
			own = append(own, m.Own)
		}
	}
	return model.Digest(append([]any{pool.MachineSettings, down}, own...))
}

// NodeOf describes the node that a machine has, or would have.
func NodeOf(cluster *model.Cluster, pool *model.Pool, m model.Machine) *corev1.Node {
	return describeNode(cluster, pool, m).Object()
}

func describeNode(cluster *model.Cluster, pool *model.Pool, m model.Machine) nodes.Node {
	size, _ := offer.ParseSize(m.Size) // checked on admission
	release, _ := offer.Release(m.Build.Image)
	node := nodes.Node{
		Name: MachineName(pool, m), ProviderID: "azure://" + string(VirtualMachineID(cluster, pool, m)), InternalIP: m.Address,
		UnsafeSysctls: pool.UnsafeSysctls, Kubelet: kubeletSettings(pool.Kubelet),
		Info: corev1.NodeSystemInfo{
			KubeletVersion: "v" + m.Build.Version, OperatingSystem: arm.Fold(pool.OSType), Architecture: "amd64", OSImage: release,
		},
	}
	if size.Arm {
		node.Info.Architecture = "arm64"
	}
	if pool.PublicIPs {
		node.ExternalIP = arm.DocumentationAddress(node.ProviderID, false)
	}
	if m.FirstPodAddress.IsValid() {
		node.FirstPodIPs = append(node.FirstPodIPs, m.FirstPodAddress)
	}
	for _, cidr := range m.PodCIDRs {
		node.PodCIDRs = append(node.PodCIDRs, cidr.String())
		node.FirstPodIPs = append(node.FirstPodIPs, cidr.Addr().Next().Next()) // after the gateway
	}
	own := cmp.Or(m.Own, &model.OwnSettings{})
	for _, text := range slices.Concat(pool.Taints, own.Taints) {
		taint, _ := model.ParseTaint(text) // checked on admission
		node.Taints = append(node.Taints, taint)
	}
	node.Capacity, node.Allocatable = nodeResources(size, pool.MaxPods, pool.DiskGB)
	node.Labels = nodeLabels(cluster, pool, m, size, node)
	maps.Copy(node.Labels, own.Labels)
	return node
}

// kubeletNames maps the fields of a kubeletConfig to those of a kubelet's own configuration. The others concern
// cores, disk and swap, which a real node shares with its host.
var kubeletNames = map[string]string{
	"cpuCfsQuota": "cpuCFSQuota", "topologyManagerPolicy": "topologyManagerPolicy", "containerLogMaxFiles": "containerLogMaxFiles",
	"podMaxPids": "podPidsLimit",
}

func kubeletSettings(config arm.Doc) map[string]any {
	settings := map[string]any{}
	for name, value := range config {
		if own := kubeletNames[name]; own != "" {
			settings[own] = value
		}
	}
	if megabytes := config.Int("containerLogMaxSizeMB"); megabytes > 0 {
		settings["containerLogMaxSize"] = fmt.Sprint(megabytes, "M")
	}
	if config.Is("seccompDefault", "RuntimeDefault") {
		settings["seccompDefault"] = true
	}
	return settings
}

// nodeResources leaves out of what is allocatable what AKS keeps for the system.
func nodeResources(size offer.Size, pods, diskGB int) (capacity, allocatable corev1.ResourceList) {
	const mebi, evictionMiB = 1 << 20, 100
	memoryMiB := int64(size.MemoryGiB * 1024)
	reservedMiB := min(int64(20*pods+50), memoryMiB/4) + evictionMiB
	reservedMilli := 60 + 40*min(size.Cores-1, 1) + 20*min(max(size.Cores-2, 0), 2) + 10*max(size.Cores-4, 0)
	list := func(milli, memoryMiB, diskMiB int64) corev1.ResourceList {
		resources := corev1.ResourceList{
			corev1.ResourceCPU:              *quantity.NewMilliQuantity(milli, quantity.DecimalSI),
			corev1.ResourceMemory:           *quantity.NewQuantity(memoryMiB*mebi, quantity.BinarySI),
			corev1.ResourceEphemeralStorage: *quantity.NewQuantity(diskMiB*mebi, quantity.BinarySI),
			corev1.ResourcePods:             *quantity.NewQuantity(int64(pods), quantity.DecimalSI),
		}
		if size.GPUs > 0 {
			resources["nvidia.com/gpu"] = *quantity.NewQuantity(int64(size.GPUs), quantity.DecimalSI)
		}
		return resources
	}
	milli, diskMiB := int64(size.Cores)*1000, int64(diskGB)*1024
	return list(milli, memoryMiB, diskMiB), list(milli-int64(reservedMilli), memoryMiB-reservedMiB, diskMiB*9/10)
}
