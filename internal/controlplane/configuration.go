package controlplane

import (
	"encoding/base64"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	apiserverv1beta1 "k8s.io/apiserver/pkg/apis/apiserver/v1beta1"
	podsecurityv1 "k8s.io/pod-security-admission/admission/api/v1"
)

func kind(version schema.GroupVersion, name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: name}
}

// egress sends the API server's connections to nodes, pods and Services through Callbacks.Dial.
func (p *Plane) egress() apiserverv1beta1.EgressSelectorConfiguration {
	client := p.file(callbackClientFile)
	return apiserverv1beta1.EgressSelectorConfiguration{
		TypeMeta: kind(apiserverv1beta1.SchemeGroupVersion, "EgressSelectorConfiguration"),
		EgressSelections: []apiserverv1beta1.EgressSelection{{Name: "cluster", Connection: apiserverv1beta1.Connection{
			ProxyProtocol: apiserverv1beta1.ProtocolHTTPConnect,
			Transport: &apiserverv1beta1.Transport{TCP: &apiserverv1beta1.TCPTransport{
				URL:       p.callbacks.url,
				TLSConfig: &apiserverv1beta1.TLSConfig{CABundle: p.file(callbackCAFile), ClientCert: client, ClientKey: client},
			}},
		}}},
	}
}

func (p *Plane) encryption() apiserverv1.EncryptionConfiguration {
	key := apiserverv1.Key{Name: "first", Secret: base64.StdEncoding.EncodeToString(p.config.Keys.Encryption[:])}
	return apiserverv1.EncryptionConfiguration{
		TypeMeta: kind(apiserverv1.SchemeGroupVersion, "EncryptionConfiguration"),
		Resources: []apiserverv1.ResourceConfiguration{{
			Resources: []string{"secrets"},
			Providers: []apiserverv1.ProviderConfiguration{{Secretbox: &apiserverv1.SecretboxConfiguration{Keys: []apiserverv1.Key{key}}}},
		}},
	}
}

func (p *Plane) admission() apiserverv1.AdmissionConfiguration {
	security := podsecurityv1.PodSecurityConfiguration{
		TypeMeta:   kind(podsecurityv1.SchemeGroupVersion, "PodSecurityConfiguration"),
		Defaults:   podsecurityv1.PodSecurityDefaults{Enforce: "privileged"},
		Exemptions: podsecurityv1.PodSecurityExemptions{Namespaces: []string{"kube-system", "kube-public", "kube-node-lease"}},
	}
	if p.config.PodSecurity {
		security.Defaults.Enforce = "baseline"
	}
	raw, _ := json.Marshal(security) // strings always encode
	return apiserverv1.AdmissionConfiguration{
		TypeMeta: kind(apiserverv1.SchemeGroupVersion, "AdmissionConfiguration"),
		Plugins:  []apiserverv1.AdmissionPluginConfiguration{{Name: "PodSecurity", Configuration: &runtime.Unknown{Raw: raw}}},
	}
}
