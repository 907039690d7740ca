package passover

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/pki"
)

// answer makes the response to a webhook's request.
type answer func(service admissionregistrationv1.ServiceReference, body io.Reader) (any, error)

// Webhooks returns what wraps the clients of admission webhooks, and what wraps those of conversion webhooks.
func (b *Backends) Webhooks() (admit, convert webhook.AuthenticationInfoResolverWrapper, err error) {
	// A client cannot be made from a caBundle that is a placeholder, unless there is some authority beside it.
	// This one's key is dropped here, so it vouches for nothing.
	authority, err := pki.NewAuthority("nobody")
	wrap := func(answer answer) webhook.AuthenticationInfoResolverWrapper {
		return func(stock webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
			return resolver{stock, b, []byte(authority.Cert), answer}
		}
	}
	return wrap(b.admit), wrap(b.convert), err
}

// resolver changes the clients of webhooks that name a Service. Those with a URL stay as they are.
type resolver struct {
	webhook.AuthenticationInfoResolver
	backends  *Backends
	authority []byte
	answer    answer
}

func (r resolver) ClientConfigForService(name, namespace string, port int) (*rest.Config, error) {
	config, err := r.AuthenticationInfoResolver.ClientConfigForService(name, namespace, port)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.CAData = slices.Concat(config.CAData, r.authority)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{r, namespace, name, next} })
	return config, nil
}

type transport struct {
	resolver
	namespace, name string
	next            http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	backing := t.backends.behind(t.namespace, t.name)
	if backing == reachable {
		return t.next.RoundTrip(r)
	}
	defer r.Body.Close()
	if backing == unready {
		return nil, fmt.Errorf("no endpoints available for service %q", t.name)
	}
	review, err := t.answer(admissionregistrationv1.ServiceReference{Namespace: t.namespace, Name: t.name, Path: &r.URL.Path}, r.Body)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(review)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, err
}

// admit allows the request, unchanged.
func (b *Backends) admit(service admissionregistrationv1.ServiceReference, body io.Reader) (any, error) {
	var review admissionv1.AdmissionReview // v1beta1 has the same shape
	if err := json.NewDecoder(body).Decode(&review); err != nil {
		return nil, err
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	for subject, names := range b.webhooksAt(service) {
		response.Warnings = append(response.Warnings,
			fmt.Sprintf("Aksle did not ask the webhook %s of %s: its pods are simulated", strings.Join(names, ", "), subject))
		b.notify(notice.Notice{Kind: notice.Skipped, Subject: subject, Message: fmt.Sprintf(
			"Its webhooks were not asked, because the pods of the Service %s/%s are simulated. "+
				"On AKS they may refuse or change what was admitted here. %s", service.Namespace, service.Name, remedy)})
	}
	return admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}, nil
}

// webhooksAt names the webhooks at a Service's path, by their configuration. A request does not say which it is for.
func (b *Backends) webhooksAt(service admissionregistrationv1.ServiceReference) map[string][]string {
	found := map[string][]string{}
	consider := func(subject, name string, at *admissionregistrationv1.ServiceReference) {
		if at != nil && at.Namespace == service.Namespace && at.Name == service.Name &&
			path.Join("/", ptr.Deref(at.Path, "")) == path.Join("/", *service.Path) {
			found[subject] = append(found[subject], name)
		}
	}
	configurations := b.factory.Admissionregistration().V1()
	mutating, _ := configurations.MutatingWebhookConfigurations().Lister().List(labels.Everything()) // a cache cannot fail
	for _, configuration := range mutating {
		for _, hook := range configuration.Webhooks {
			consider("MutatingWebhookConfiguration/"+configuration.Name, hook.Name, hook.ClientConfig.Service)
		}
	}
	validating, _ := configurations.ValidatingWebhookConfigurations().Lister().List(labels.Everything())
	for _, configuration := range validating {
		for _, hook := range configuration.Webhooks {
			consider("ValidatingWebhookConfiguration/"+configuration.Name, hook.Name, hook.ClientConfig.Service)
		}
	}
	return found
}

// convert changes nothing but the version, as for a definition that has no webhook.
func (b *Backends) convert(service admissionregistrationv1.ServiceReference, body io.Reader) (any, error) {
	var review apiextensionsv1.ConversionReview // v1beta1 has the same shape
	if err := json.NewDecoder(body).Decode(&review); err != nil {
		return nil, err
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var object unstructured.Unstructured
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return nil, err
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: &object})
		b.notify(notice.Notice{
			Kind: notice.Skipped, Subject: "Conversion/" + object.GroupVersionKind().GroupKind().String(),
			Message: fmt.Sprintf("Its conversion webhook was not asked, because the pods of the Service %s/%s are simulated. "+
				"A field that the other version lacks is dropped. Use the stored version, or --nodes real.", service.Namespace, service.Name),
		})
	}
	return apiextensionsv1.ConversionReview{TypeMeta: review.TypeMeta, Response: response}, nil
}
