package simulator

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
)

// The Secrets Store driver, which the Key Vault add-on installs, mounts what a SecretProviderClass names.
// While a pod has that mounted, the driver also keeps the Secrets that the class lists.
const (
	vaultDriver         = "secrets-store.csi.k8s.io"
	vaultClassAttribute = "secretProviderClass"
)

var vaultClasses = schema.GroupVersionResource{Group: "secrets-store.csi.x-k8s.io", Version: "v1", Resource: "secretproviderclasses"}

func (p *pass) vaultClass(name string) (class *unstructured.Unstructured, found bool) {
	if len(rest.IsValidPathSegmentName(name)) > 0 || name == "" {
		return nil, false
	}
	class, err := p.Dynamic.Resource(vaultClasses).Namespace(p.pod.Namespace).Get(p.ctx, name, metav1.GetOptions{})
	return class, !p.missing(err)
}

func (p *pass) checkVaultClass(volume *corev1.CSIVolumeSource) (obstacle string) {
	if volume.Driver != vaultDriver {
		return ""
	}
	name := volume.VolumeAttributes[vaultClassAttribute]
	if _, found := p.vaultClass(name); !found {
		return fmt.Sprintf("failed to get secretproviderclass %s/%s: not found", p.pod.Namespace, name)
	}
	return ""
}

// vaultClassThatSyncs names a mounted class that lists a Secret, or returns "".
func (p *pass) vaultClassThatSyncs(secret string) string {
	mounted := sets.New[string]()
	for _, pod := range p.podsBy(usingVault, p.pod.Namespace) {
		mounted.Insert(vaultClassesOf(pod)...)
	}
	for name := range mounted {
		class, found := p.vaultClass(name)
		if !found {
			continue
		}
		objects, _, _ := unstructured.NestedSlice(class.Object, "spec", "secretObjects") // of another shape, it lists none
		for _, object := range objects {
			if fields, _ := object.(map[string]any); fields["secretName"] == secret {
				return name
			}
		}
	}
	return ""
}

func vaultClassesOf(pod *corev1.Pod) (names []string) {
	for _, volume := range usedVolumes(pod) {
		if volume.CSI != nil && volume.CSI.Driver == vaultDriver {
			names = append(names, volume.CSI.VolumeAttributes[vaultClassAttribute])
		}
	}
	return names
}

func namespaceIfUsingVault(object any) ([]string, error) {
	if pod := object.(*corev1.Pod); len(vaultClassesOf(pod)) > 0 {
		return []string{pod.Namespace}, nil
	}
	return nil, nil
}
