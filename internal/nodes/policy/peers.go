package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// peer is the other side of a connection: one pod, or a block of addresses.
type peer struct {
	addresses netip.Prefix
	pod       *corev1.Pod
}

// peers resolves a rule's peers. With podsInBlocks, the pods within a block are listed beside it.
func (c Cluster) peers(namespace string, wanted []networkingv1.NetworkPolicyPeer, podsInBlocks bool) (peers []peer) {
	if len(wanted) == 0 {
		wanted = []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: "0.0.0.0/0"}}}
	}
	for _, w := range wanted {
		blocks := blocksOf(w.IPBlock)
		for _, block := range blocks {
			peers = append(peers, peer{addresses: block})
		}
		for _, pod := range c.Pods {
			address := netip.MustParseAddr(pod.Status.PodIP)
			inBlock := podsInBlocks && slices.ContainsFunc(blocks, func(block netip.Prefix) bool { return block.Contains(address) })
			if inBlock || w.IPBlock == nil && c.selectsPod(namespace, w, pod) {
				peers = append(peers, peer{netip.PrefixFrom(address, 32), pod})
			}
		}
	}
	return peers
}

func (c Cluster) selectsPod(namespace string, peer networkingv1.NetworkPolicyPeer, pod *corev1.Pod) bool {
	if !selects(peer.PodSelector, pod.Labels) {
		return false
	}
	if peer.NamespaceSelector == nil {
		return pod.Namespace == namespace
	}
	return slices.ContainsFunc(c.Namespaces, func(n *corev1.Namespace) bool {
		return n.Name == pod.Namespace && selects(peer.NamespaceSelector, n.Labels)
	})
}

func blocksOf(block *networkingv1.IPBlock) []netip.Prefix {
	if block == nil {
		return nil
	}
	var prefixes []netip.Prefix
	for _, text := range append([]string{block.CIDR}, block.Except...) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil || !prefix.Addr().Is4() {
			return nil
		}
		prefixes = append(prefixes, prefix.Masked())
	}
	return without(prefixes[0], prefixes[1:])
}

// without covers what is left of a prefix when the holes are taken out.
func without(prefix netip.Prefix, holes []netip.Prefix) []netip.Prefix {
	if !slices.ContainsFunc(holes, prefix.Overlaps) {
		return []netip.Prefix{prefix}
	}
	if slices.ContainsFunc(holes, func(hole netip.Prefix) bool { return hole.Bits() <= prefix.Bits() && hole.Overlaps(prefix) }) {
		return nil
	}
	bits, upper := prefix.Bits(), prefix.Addr().As4()
	upper[bits/8] |= 0x80 >> (bits % 8)
	return append(without(netip.PrefixFrom(prefix.Addr(), bits+1), holes), without(netip.PrefixFrom(netip.AddrFrom4(upper), bits+1), holes)...)
}

func isNamed(port networkingv1.NetworkPolicyPort) bool {
	return port.Port != nil && port.Port.Type == intstr.String
}

// portMatches returns a match for each port. Server, which may be nil, gives names their numbers.
func portMatches(ports []networkingv1.NetworkPolicyPort, server *corev1.Pod) (matches []string) {
	if len(ports) == 0 {
		return []string{""}
	}
	for _, port := range ports {
		protocol := ptr.Deref(port.Protocol, corev1.ProtocolTCP)
		match := " -p " + strings.ToLower(string(protocol))
		switch {
		case port.Port == nil:
			matches = append(matches, match)
		case !isNamed(port):
			matches = append(matches, fmt.Sprintf("%s --dport %d:%d", match, port.Port.IntVal, ptr.Deref(port.EndPort, port.Port.IntVal)))
		case server != nil:
			for _, container := range slices.Concat(server.Spec.Containers, server.Spec.InitContainers) {
				for _, served := range container.Ports {
					if served.Name == port.Port.StrVal && served.Protocol == protocol {
						matches = append(matches, fmt.Sprintf("%s --dport %d", match, served.ContainerPort))
					}
				}
			}
		}
	}
	return matches
}
