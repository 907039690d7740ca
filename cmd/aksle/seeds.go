package main

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	flowcontrol "k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
	scheduling "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/pkg/controlplane/controller/defaultservicecidr"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

	"github.com/aksle-dev/aksle/internal/controlplane/lean"
)

// seeds are most of what the start hooks would make for a new cluster. Those run all the same, and put right what differs.
func seeds(serviceRanges string) lean.Seeds {
	all := lean.Seeds{}
	addValues(all, rbacv1.Resource("clusterroles"), bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles())
	addValues(all, rbacv1.Resource("clusterrolebindings"), bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings())
	for _, roles := range bootstrappolicy.NamespaceRoles() {
		addValues(all, rbacv1.Resource("roles"), roles)
	}
	for _, bindings := range bootstrappolicy.NamespaceRoleBindings() {
		addValues(all, rbacv1.Resource("rolebindings"), bindings)
	}
	addValues(all, corev1.Resource("serviceaccounts"), controllerAccounts())
	for _, name := range []string{metav1.NamespaceSystem, metav1.NamespacePublic, metav1.NamespaceDefault, corev1.NamespaceNodeLease} {
		addValues(all, corev1.Resource("namespaces"), []corev1.Namespace{{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
		}})
	}
	addValues(all, networkingv1.Resource("servicecidrs"), []networkingv1.ServiceCIDR{{
		ObjectMeta: metav1.ObjectMeta{Name: defaultservicecidr.DefaultServiceCIDRName},
		Spec:       networkingv1.ServiceCIDRSpec{CIDRs: strings.Split(serviceRanges, ",")},
	}})
	addCopies(all, scheduling.Resource("priorityclasses"), scheduling.SystemPriorityClasses())
	addCopies(all, flowcontrolv1.Resource("prioritylevelconfigurations"),
		flowcontrol.SuggestedPriorityLevelConfigurations, flowcontrol.MandatoryPriorityLevelConfigurations)
	addCopies(all, flowcontrolv1.Resource("flowschemas"), flowcontrol.SuggestedFlowSchemas, flowcontrol.MandatoryFlowSchemas)
	return all
}

func addValues[T any, P interface {
	*T
	lean.Object
}](all lean.Seeds, resource schema.GroupResource, lists ...[]T) {
	for _, list := range lists {
		for _, value := range list {
			all[resource] = append(all[resource], P(&value))
		}
	}
}

// addCopies is for objects that the API server shares. These kinds count their generations.
func addCopies[T lean.Object](all lean.Seeds, resource schema.GroupResource, lists ...[]T) {
	for _, list := range lists {
		for _, shared := range list {
			object := shared.DeepCopyObject().(T)
			object.SetGeneration(1)
			all[resource] = append(all[resource], object)
		}
	}
}
