package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/kubelet/lifecycle"
	"k8s.io/kubernetes/pkg/kubelet/sysctl"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// safeSysctls are those that any pod may set on AKS's kernels. Kubernetes' own list depends on the host's.
var safeSysctls = strings.Fields(`kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_local_reserved_ports
	net.ipv4.ip_unprivileged_port_start net.ipv4.ping_group_range net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl
	net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time net.ipv4.tcp_notsent_lowat net.ipv4.tcp_rmem
	net.ipv4.tcp_slow_start_after_idle net.ipv4.tcp_syncookies net.ipv4.tcp_wmem`)

// admit starts a pod, or fails it for what its node refuses.
func (p *pass) admit() bool {
	status := &p.pod.Status
	status.StartTime = &p.now
	for _, address := range p.node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			status.HostIP, status.HostIPs = address.Address, []corev1.HostIP{{IP: address.Address}}
		}
	}
	if nodes.IsStandIn(p.pod) {
		return true
	}
	for _, check := range []func() (reason, message string){p.checkSystem, p.checkSysctls, p.checkFit} {
		if reason, message := check(); reason != "" {
			status.Phase, status.Reason, status.Message = corev1.PodFailed, reason, "Pod was rejected: "+message
			p.warn(reason, message)
			return false
		}
	}
	return true
}

func (p *pass) checkSystem() (reason, message string) {
	system := p.node.Labels[corev1.LabelOSStable]
	if wanted, ok := p.pod.Labels[corev1.LabelOSStable]; ok && wanted != system {
		return lifecycle.PodOSSelectorNodeLabelDoesNotMatch, "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"
	}
	if wanted := p.pod.Spec.OS; wanted != nil && string(wanted.Name) != system {
		return lifecycle.PodOSNotSupported, "Failed to admit pod as the OS field doesn't match node OS"
	}
	return "", ""
}

func (p *pass) checkSysctls() (reason, message string) {
	allowed, err := sysctl.NewAllowlist(slices.Concat(safeSysctls, strings.Fields(p.node.Annotations[nodes.UnsafeSysctlsAnnotation])))
	if err != nil { // the pool names one that no kubelet takes
		allowed, _ = sysctl.NewAllowlist(safeSysctls)
	}
	result := allowed.Admit(p.ctx, &lifecycle.PodAdmitAttributes{Pod: p.pod})
	return result.Reason, result.Message
}

// checkFit asks of a pod that named its own node what the scheduler has asked of the others.
func (p *pass) checkFit() (reason, message string) {
	if holds(p.pod, corev1.PodScheduled) {
		return "", ""
	}
	node, err := p.Client.CoreV1().Nodes().Get(p.ctx, p.node.Name, metav1.GetOptions{}) // its labels may be a moment old
	if err != nil {
		p.fail(err)
		return "", ""
	}
	room := framework.NewNodeInfo(slices.DeleteFunc(p.podsBy(byNode, node.Name), func(other *corev1.Pod) bool {
		ahead := other.Status.StartTime != nil || isOlder(other, p.pod)
		return !ahead || nodes.Finished(other) || other.DeletionTimestamp != nil
	})...)
	room.SetNode(node)
	if refusals := scheduler.AdmissionCheck(p.pod, room, false); len(refusals) > 0 {
		refusal := refusals[0]
		if lack := refusal.InsufficientResource; lack != nil {
			return lifecycle.InsufficientResourcePrefix + string(lack.ResourceName),
				(&lifecycle.InsufficientResourceError{
					ResourceName: lack.ResourceName, Requested: lack.Requested, Used: lack.Used, Capacity: lack.Capacity,
				}).Error()
		}
		return refusal.Name, fmt.Sprintf("Predicate %s failed: %s", refusal.Name, refusal.Reason)
	}
	evicts := func(taint *corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }
	_, repelled := schedulinghelper.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, p.pod.Spec.Tolerations, evicts, false)
	if repelled {
		return "TaintToleration", "Predicate TaintToleration failed: node(s) had taints that the pod didn't tolerate"
	}
	return "", ""
}

// isOlder orders pods the same way for every worker, so that of two which want the same thing one gets it.
func isOlder(a, b *corev1.Pod) bool {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID)) < 0
}
