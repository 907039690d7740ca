// Package system is what runs in kube-system on every cluster.
package system

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

func app(name string) map[string]string { return map[string]string{"k8s-app": name} }

var coreDNS = part.Workload{
	Name: "coredns", Labels: app("kube-dns"), CPU: "100m", Memory: "70Mi", Replicas: 2, Ladder: "8:3 16:4 32:5", Budget: "coredns-pdb",
}

// Core is the same on all clusters.
var Core = part.Addon{
	Name: "system", Title: "AKS's system pods", Wanted: func(part.Facts) bool { return true },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Workloads: []part.Workload{
				coreDNS,
				{Name: "coredns-autoscaler", Labels: app("coredns-autoscaler"), CPU: "20m", Memory: "10Mi", Replicas: 1},
				{Name: "konnectivity-agent", CPU: "20m", Memory: "20Mi", Replicas: 2, Ladder: "100:3 250:4 500:5 1000:6", Budget: "konnectivity-agent"},
				{Name: "konnectivity-agent-autoscaler", CPU: "20m", Memory: "10Mi", Replicas: 1},
				{Name: "metrics-server", Labels: app("metrics-server"), CPU: "160m", Memory: "140Mi", Replicas: 2, Budget: "metrics-server-pdb"},
				{Name: "cloud-node-manager", Labels: app("cloud-node-manager"), CPU: "50m", Memory: "50Mi"},
			},
			Objects: append(monitoringRights(),
				&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "coredns-custom", Namespace: metav1.NamespaceSystem}}),
		}
	},
}

// monitoringRights are those of the monitoring user's kubeconfig.
func monitoringRights() []runtime.Object {
	const nodeReader = "system:aks-monitoring"
	objects := []runtime.Object{&rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: nodeReader},
		Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"", "metrics.k8s.io"}, Resources: []string{"nodes", "pods"}, Verbs: []string{"get", "list", "watch"}},
		},
	}}
	// "view" is filled from this role by a controller. Naming the source too leaves no moment without the rights.
	for _, role := range []string{nodeReader, "view", "system:aggregate-to-view"} {
		objects = append(objects, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "aks-monitoring-user:" + role},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: model.MonitoringRole}},
		})
	}
	return objects
}
