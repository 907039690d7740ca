package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"k8s.io/client-go/dynamic"

	h "github.com/aksle-dev/aksle/test/harness"
)

// A seed under a wrong key, or with wrong content, would go unnoticed: a start hook would write the object, and so sign it.
func TestSeededObjectsAreKubernetesOwn(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	kube, ctx, get := s.Admin(t, s.Cluster(t)), t.Context(), metav1.GetOptions{}
	client := dynamic.NewForConfigOrDie(kube.Config)
	const rbac, flow = "rbac.authorization.k8s.io", "flowcontrol.apiserver.k8s.io"
	for _, seed := range []struct{ group, resource, namespace, name string }{
		{"", "namespaces", "", "kube-public"}, {"", "serviceaccounts", "kube-system", "job-controller"},
		{rbac, "clusterroles", "", "system:node"}, {rbac, "clusterrolebindings", "", "system:controller:job-controller"},
		{rbac, "roles", "kube-system", "extension-apiserver-authentication-reader"},
		{rbac, "rolebindings", "kube-public", "system:controller:bootstrap-signer"},
		{flow, "prioritylevelconfigurations", "", "workload-low"}, {flow, "flowschemas", "", "catch-all"},
		{"scheduling.k8s.io", "priorityclasses", "", "system-node-critical"},
	} {
		api := client.Resource(schema.GroupVersionResource{Group: seed.group, Version: "v1", Resource: seed.resource})
		object := h.Must(api.Namespace(seed.namespace).Get(ctx, seed.name, get))
		h.Equal(t, seed.name+" has an id and a birth", object.GetUID() != "" && object.GetCreationTimestamp().Year() > 2000, true)
		for _, writer := range object.GetManagedFields() {
			if writer.Operation == metav1.ManagedFieldsOperationUpdate && writer.Subresource == "" && writer.Manager != "before-first-apply" {
				t.Errorf("the %s %s was written by %s", seed.resource, seed.name, writer.Manager)
			}
		}
	}
	public := h.Must(kube.CoreV1().Namespaces().Get(ctx, "kube-public", get))
	h.Equal(t, "a namespace's defaults", string(public.Status.Phase)+" "+public.Labels["kubernetes.io/metadata.name"], "Active kube-public")
	h.Eventually(t, func() error {
		ranges := h.Must(kube.NetworkingV1().ServiceCIDRs().Get(ctx, "kubernetes", get))
		return expect(meta.IsStatusConditionTrue(ranges.Status.Conditions, "Ready") &&
			len(h.Must(kube.RbacV1().ClusterRoles().Get(ctx, "admin", get)).Rules) > 0, "the controllers complete them")
	})
	applied := h.Must(kube.RbacV1().ClusterRoles().Apply(ctx, rbacapply.ClusterRole("system:node").WithLabels(map[string]string{"a": "b"}),
		metav1.ApplyOptions{FieldManager: "test"}))
	h.Equal(t, "an apply adds its label and keeps the rules", applied.Labels["a"] == "b" && len(applied.Rules) > 0, true)
}
