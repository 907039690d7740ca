// Package machine runs one real node: containerd, kube-proxy and a kubelet, in namespaces and a root folder of their own.
package machine

import (
	"runtime/debug"
	"strings"
)

// The names under which a node's linked components are started.
const (
	Init    = "aksle-node"
	Kubelet = "kubelet"
	Proxy   = "kube-proxy"
)

// VolumesPath is where a node sees its cluster's volumes.
const VolumesPath = "/var/lib/aksle/volumes"

// LinkedVersion is that of the kubelet in this executable, without a "v".
func LinkedVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "k8s.io/kubernetes" {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return ""
}

// Requirement is something that real nodes need of the host.
type Requirement struct {
	Name string
	// Found says what is there. Lack says instead what is wrong, and Remedy how to mend it.
	Found, Lack, Remedy string
}
