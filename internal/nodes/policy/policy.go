// Package policy turns NetworkPolicies into a node's firewall rules.
package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Cluster is all that the rules depend on.
type Cluster struct {
	Policies   []*networkingv1.NetworkPolicy
	Pods       []*corev1.Pod
	Namespaces []*corev1.Namespace
}

// direction is ingress or egress, as the firewall sees it.
type direction struct {
	kind  networkingv1.PolicyType
	chain string
	// own and peer are the options that match the pod's address and the other side's. link matches any local pod.
	own, peer, link string
}

var directions = []direction{
	{networkingv1.PolicyTypeEgress, "AKSLE-EGRESS", "-s", "-d", "-i veth+"},
	{networkingv1.PolicyTypeIngress, "AKSLE-INGRESS", "-d", "-s", "-o veth+"},
}

// Rules returns a node's rules, for iptables-restore. They see a packet after a Service's address has become a pod's,
// and leave kube-proxy's tables alone. Traffic between a pod and its own node is not forwarded, so it always passes.
func (c Cluster) Rules(node string) string {
	c.Pods = slices.DeleteFunc(slices.Clone(c.Pods), func(pod *corev1.Pod) bool { return !hasOwnAddress(pod) })
	rules := []string{"*mangle"}
	for _, d := range directions {
		rules = append(rules, ":"+d.chain+" - [0:0]")
	}
	rules = append(rules, "-F FORWARD", "-A FORWARD -m conntrack --ctstate ESTABLISHED,RELATED -j ACCEPT")
	for _, d := range directions {
		if !slices.ContainsFunc(c.Policies, func(p *networkingv1.NetworkPolicy) bool { return slices.Contains(p.Spec.PolicyTypes, d.kind) }) {
			continue
		}
		var allowed []string
		for _, pod := range c.Pods {
			if pod.Spec.NodeName == node {
				for _, match := range c.allowed(pod, d) {
					allowed = append(allowed, fmt.Sprintf("-A %s %s %s%s -j RETURN", d.chain, d.own, pod.Status.PodIP, match))
				}
			}
		}
		slices.Sort(allowed)
		rules = append(rules, slices.Compact(allowed)...)
		// A pod whose address is not known yet has no rule, and so is closed rather than open.
		rules = append(rules, "-A "+d.chain+" -j DROP", "-A FORWARD "+d.link+" -j "+d.chain)
	}
	return strings.Join(append(rules, "COMMIT", ""), "\n")
}

func hasOwnAddress(pod *corev1.Pod) bool {
	address, err := netip.ParseAddr(pod.Status.PodIP)
	return err == nil && address.Is4() && !pod.Spec.HostNetwork &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// rule is an ingress or an egress rule.
type rule struct {
	peers []networkingv1.NetworkPolicyPeer
	ports []networkingv1.NetworkPolicyPort
}

func (d direction) rulesOf(policy *networkingv1.NetworkPolicy) (rules []rule) {
	if d.kind == networkingv1.PolicyTypeIngress {
		for _, r := range policy.Spec.Ingress {
			rules = append(rules, rule{r.From, r.Ports})
		}
		return rules
	}
	for _, r := range policy.Spec.Egress {
		rules = append(rules, rule{r.To, r.Ports})
	}
	return rules
}

// allowed returns a match for each kind of traffic that a pod may have. The empty one matches all.
func (c Cluster) allowed(pod *corev1.Pod, d direction) []string {
	isolated, matches := false, []string{" " + d.peer + " " + pod.Status.PodIP} // itself, through a Service
	for _, policy := range c.Policies {
		if policy.Namespace != pod.Namespace || !slices.Contains(policy.Spec.PolicyTypes, d.kind) ||
			!selects(&policy.Spec.PodSelector, pod.Labels) {
			continue
		}
		isolated = true
		for _, r := range d.rulesOf(policy) {
			// A port's name means a number only on the pod that serves it.
			egress := d.kind == networkingv1.PolicyTypeEgress
			for _, peer := range c.peers(policy.Namespace, r.peers, egress && slices.ContainsFunc(r.ports, isNamed)) {
				server := pod
				if egress {
					server = peer.pod
				}
				for _, port := range portMatches(r.ports, server) {
					matches = append(matches, " "+d.peer+" "+peer.addresses.String()+port)
				}
			}
		}
	}
	if !isolated {
		return []string{""}
	}
	return matches
}

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	return err == nil && parsed.Matches(labels.Set(set))
}
