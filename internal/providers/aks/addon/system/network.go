package system

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

// Network is the agents that the network profile calls for. A spare has none, and gets those of the default: Azure's overlay.
var Network = part.Addon{
	Name: "network", Title: "AKS's network agents", Wanted: func(part.Facts) bool { return true },
	Parts: func(f part.Facts) (parts part.Parts) {
		add := func(wanted bool, agent part.Workload) {
			if wanted {
				parts.Workloads = append(parts.Workloads, agent)
			}
		}
		n := f.Network
		add(!f.NoKubeProxy && n.Dataplane != "cilium", part.Workload{
			Name: "kube-proxy", Labels: map[string]string{"component": "kube-proxy"}, CPU: "100m", Tag: "v" + f.Version,
		})
		add(n.Plugin == "" || n.Overlay || n.Dataplane == "cilium",
			part.Workload{Name: "azure-cns", Labels: app("azure-cns"), CPU: "40m", Memory: "250Mi"})
		add(n.Plugin != "none",
			part.Workload{Name: "azure-ip-masq-agent", Labels: app("azure-ip-masq-agent"), CPU: "50m", Memory: "36Mi"})
		add(n.Policy == "azure", part.Workload{Name: "azure-npm", Labels: app("azure-npm"), CPU: "250m", Memory: "300Mi"})
		return parts
	},
}

// DNS is the Service in front of CoreDNS. Real nodes make their own, which leads to the DNS that answers.
var DNS = part.Addon{
	Name: "dns", Title: "The cluster's DNS", Wanted: func(f part.Facts) bool { return !f.RealNodes && f.Network.DNS.IsValid() },
	Parts: func(f part.Facts) part.Parts {
		return part.Parts{Objects: []runtime.Object{&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "kube-dns", Namespace: metav1.NamespaceSystem, Labels: app("kube-dns")},
			Spec: corev1.ServiceSpec{ClusterIP: f.Network.DNS.String(), Selector: coreDNS.Selector(), Ports: []corev1.ServicePort{
				{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(53)},
				{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: 53, TargetPort: intstr.FromInt32(53)},
			}},
		}}}
	},
}
