package asaks

import (
	"errors"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
)

// optOut, as a label or an annotation of a webhook configuration, has its webhooks called for AKS's namespaces too.
const optOut = "admissions.enforcer/disabled"

// ExemptSystemNamespaces keeps users' webhooks from AKS's own namespaces. AKS rewrites the stored configurations.
// Here only the API server's cache of them changes, so it must not have started.
func ExemptSystemNamespaces(factory informers.SharedInformerFactory) error {
	configurations := factory.Admissionregistration().V1()
	return errors.Join(
		configurations.MutatingWebhookConfigurations().Informer().SetTransform(exempt),
		configurations.ValidatingWebhookConfigurations().Informer().SetTransform(exempt),
	)
}

func exempt(object any) (any, error) {
	if o, ok := object.(metav1.Object); !ok || o.GetLabels()[optOut] == "true" || o.GetAnnotations()[optOut] == "true" {
		return object, nil
	}
	switch configuration := object.(type) {
	case *admissionregistrationv1.MutatingWebhookConfiguration:
		for i := range configuration.Webhooks {
			narrow(configuration.Webhooks[i].NamespaceSelector)
		}
	case *admissionregistrationv1.ValidatingWebhookConfiguration:
		for i := range configuration.Webhooks {
			narrow(configuration.Webhooks[i].NamespaceSelector)
		}
	}
	return object, nil
}

// narrow takes a selector that has been defaulted, and so is not nil.
func narrow(selector *metav1.LabelSelector) {
	for key, value := range map[string]string{corev1.LabelMetadataName: metav1.NamespaceSystem, reservedPrefix + "managedby": "aks"} {
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpNotIn, Values: []string{value}})
	}
}
