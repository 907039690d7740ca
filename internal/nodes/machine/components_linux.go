package machine

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	componentconfig "k8s.io/component-base/config/v1alpha1"
	proxyconfig "k8s.io/kube-proxy/config/v1alpha1"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
)

func (p plan) kubelet() kubeletconfig.KubeletConfiguration {
	credentials := configPath + Kubelet + ".pem"
	return kubeletconfig.KubeletConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: kubeletconfig.SchemeGroupVersion.String(), Kind: "KubeletConfiguration"},
		ProviderID: p.ProviderID, ContainerRuntimeEndpoint: "unix://" + runtimeSocket, HealthzPort: new(int32(0)),
		TLSCertFile: credentials, TLSPrivateKeyFile: credentials,
		// Of the certificates that the authority signs, only the API server's is authorised.
		Authentication: kubeletconfig.KubeletAuthentication{
			Anonymous: kubeletconfig.KubeletAnonymousAuthentication{Enabled: new(false)},
			Webhook:   kubeletconfig.KubeletWebhookAuthentication{Enabled: new(false)},
			X509:      kubeletconfig.KubeletX509Authentication{ClientCAFile: configPath + caFile},
		},
		Authorization: kubeletconfig.KubeletAuthorization{Mode: kubeletconfig.KubeletAuthorizationModeWebhook},
		ClusterDNS:    []string{p.DNS.String()}, ClusterDomain: "cluster.local",
		MaxPods: int32(p.Allocatable.Pods().Value()), KubeReserved: p.reserved(), SerializeImagePulls: new(false),
		VolumePluginDir: "/var/lib/kubelet/volume-plugins", AllowedUnsafeSysctls: p.UnsafeSysctls,

		// The host's swap, disk and cgroup version are not ours to choose.
		CgroupDriver: "cgroupfs", FailCgroupV1: new(false), FailSwapOn: new(false), OOMScoreAdj: new(int32(0)),
		ImageGCHighThresholdPercent: new(int32(100)), EvictionHard: map[string]string{"memory.available": fmt.Sprint(evictionBytes)},
	}
}

// reserved is what the host has beyond the machine's size. A kubelet takes the whole host for its capacity.
func (p plan) reserved() map[string]string {
	var milliCPU, memory int64
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if stat, err := proc.Stat(); err == nil {
			milliCPU = 1000 * int64(len(stat.CPU))
		}
		if info, err := proc.Meminfo(); err == nil && info.MemTotalBytes != nil {
			memory = int64(*info.MemTotalBytes) - evictionBytes
		}
	}
	return map[string]string{
		"cpu":    fmt.Sprintf("%dm", max(milliCPU-p.Allocatable.Cpu().MilliValue(), 0)),
		"memory": fmt.Sprint(max(memory-p.Allocatable.Memory().Value(), 0)),
	}
}

func (p plan) proxy() proxyconfig.KubeProxyConfiguration {
	return proxyconfig.KubeProxyConfiguration{
		TypeMeta: metav1.TypeMeta{APIVersion: proxyconfig.SchemeGroupVersion.String(), Kind: "KubeProxyConfiguration"},
		Mode:     "iptables", HostnameOverride: p.Name, OOMScoreAdj: new(int32(0)),
		ClientConnection: componentconfig.ClientConnectionConfiguration{Kubeconfig: configPath + Proxy + ".kubeconfig"},
		IPTables:         proxyconfig.KubeProxyIPTablesConfiguration{MinSyncPeriod: metav1.Duration{Duration: 100 * time.Millisecond}},
		// Zero leaves the host's settings alone.
		Conntrack: proxyconfig.KubeProxyConntrackConfiguration{
			MaxPerCore: new(int32(0)), TCPEstablishedTimeout: &metav1.Duration{}, TCPCloseWaitTimeout: &metav1.Duration{},
		},
	}
}
