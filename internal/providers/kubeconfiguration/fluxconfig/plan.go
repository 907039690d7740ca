package fluxconfig

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"maps"
	"reflect"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
	"github.com/aksle-dev/aksle/internal/source"
)

// ownerLabel names the configuration that an object in the cluster was written for.
const ownerLabel = "aksle.dev/configuration"

// plan is what a configuration of either type becomes in the cluster. Making
// it is also what validates the configuration: the first fault is kept in err.
type plan struct {
	decoder
	name    string
	account kube.Account
	suspend bool
	labels  map[string]string
	// objects are in the order of writing: the FluxConfig, secrets, the source, Kustomizations.
	objects    []client.Object
	sourceKind string
	// sshKey is the given or generated key. needsKey is set if the source wants one.
	sshKey   string
	needsKey bool
}

func newPlan(record *resource.Record) *plan {
	p := &plan{
		decoder: decoder{body: record.Body}, name: strings.ToLower(record.ID.Name()), sshKey: resource.Peek[state](record).SSHKey,
		account: accountOf(record),
	}
	p.labels = map[string]string{ownerLabel: p.name}
	p.checkName("name", p.name)
	p.checkName("namespace", p.account.Namespace)
	return p
}

func planOf(record *resource.Record) (*plan, error) {
	if record.Is(sourceControlType) {
		return planSourceControl(record)
	}
	return planFlux(record)
}

// Of lists a cluster's configurations of both types.
func Of(view *resource.View, cluster arm.ID) []*resource.Record {
	return slices.Concat(view.List(fluxType, cluster), view.List(sourceControlType, cluster))
}

// accountOf returns the account under which a configuration is applied.
func accountOf(record *resource.Record) kube.Account {
	namespace, scope := "properties.namespace", "properties.scope"
	if record.Is(sourceControlType) {
		namespace, scope = "properties.operatorNamespace", "properties.operatorScope"
	}
	return kube.Account{
		Namespace: strings.ToLower(record.Body.Text(namespace)), Name: flux.DefaultServiceAccount, ClusterWide: record.Body.Is(scope, "cluster"),
	}
}

func (p *plan) refuse(target, format string, args ...any) {
	if p.err == nil {
		p.err = oncluster.Invalid.Refuse(target, format, args...)
	}
}

func (p *plan) checkName(target, name string) {
	if p.err == nil {
		p.err = oncluster.CheckLabel(target, name)
	}
}

func (p *plan) objectName(suffix string) string { return p.name + "-" + strings.ToLower(suffix) }

func (p *plan) metadata(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: p.account.Namespace, Name: name, Labels: p.labels}
}

// objectKey names a Flux object or Secret within a configuration.
func objectKey(object client.Object) string {
	return cmp.Or(object.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(object).Elem().Name()) + "/" + object.GetName()
}

// addSecret adds a Secret with those of the values that are set, if any are.
func (p *plan) addSecret(suffix string, values map[string]string) *meta.LocalObjectReference {
	secret := &corev1.Secret{ObjectMeta: p.metadata(p.objectName(suffix)), Data: map[string][]byte{}}
	for key, value := range values {
		if value != "" {
			secret.Data[key] = []byte(value)
		}
	}
	if len(secret.Data) == 0 {
		return nil
	}
	p.objects = append(p.objects, secret)
	return &meta.LocalObjectReference{Name: secret.Name}
}

// addProtectedSettings puts the settings where the repository's own objects can refer to them.
func (p *plan) addProtectedSettings() {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(p.body.Object(oncluster.ProtectedSettings))) {
		if len(validation.IsConfigMapKey(name)) > 0 {
			p.refuse(oncluster.ProtectedSettings,
				"The name of the protected setting %q must be letters, digits, dots, hyphens and underscores.", name)
		}
		values[name] = p.protected(name)
	}
	p.addSecret("protected-parameters", values)
}

func (p *plan) addKustomization(target, suffix string, spec kustomizev1.KustomizationSpec) *kustomizev1.Kustomization {
	p.checkName(target, p.objectName(suffix))
	if _, err := source.CleanPath(spec.Path); err != nil {
		p.refuse(target, "The %v.", err)
	}
	spec.SourceRef = kustomizev1.CrossNamespaceSourceReference{Kind: p.sourceKind, Name: p.name}
	spec.ServiceAccountName, spec.Suspend = p.account.Name, p.suspend
	k := &kustomizev1.Kustomization{ObjectMeta: p.metadata(p.objectName(suffix)), Spec: spec}
	p.objects = append(p.objects, k)
	return k
}

// admitPlan checks that a configuration can be written beside the cluster's others, and gives it a key if it needs one.
func admitPlan(w *resource.Write) error {
	p, err := planOf(w.New)
	if err != nil {
		return err
	}
	resource.EditPrivate(w.New, func(s *state) { s.Written, s.Released = nil, false })
	if err := admitSSHKey(w.New, p); err != nil {
		return err
	}
	taken := map[string]string{}
	for _, other := range Of(w.Tx.View, w.ID.Parent()) {
		theirs := accountOf(other)
		if theirs.Namespace != p.account.Namespace {
			continue
		}
		if theirs != p.account {
			return oncluster.Invalid.Refuse("properties.scope",
				"The configuration %q uses the namespace %s at the other scope. They would share one service account; choose "+
					"another namespace.", other.ID.Name(), theirs.Namespace)
		}
		plan, _ := planOf(other) // It has been admitted.
		names := []string{"the name " + plan.name}
		for _, object := range plan.objects {
			names = append(names, objectKey(object))
		}
		for _, name := range names {
			if owner, clash := taken[name]; clash {
				return oncluster.Invalid.Refuse("name",
					"The configurations %q and %q would both use %s in the namespace %s.", owner, other.ID.Name(), name, theirs.Namespace)
			}
			taken[name] = other.ID.Name()
		}
	}
	return nil
}

func admitSSHKey(record *resource.Record, p *plan) error {
	const path = "properties.repositoryPublicKey"
	record.Body.Set(path, "")
	if !p.needsKey {
		return nil
	}
	if p.sshKey == "" {
		_, key, err := ed25519.GenerateKey(nil)
		if err != nil {
			return err
		}
		block, err := ssh.MarshalPrivateKey(key, "")
		if err != nil {
			return err
		}
		p.sshKey = string(pem.EncodeToMemory(block))
		resource.EditPrivate(record, func(s *state) { s.SSHKey = p.sshKey })
	}
	signer, err := source.ParseSSHKey([]byte(p.sshKey), "")
	if err != nil {
		return oncluster.Invalid.Refuse(oncluster.ProtectedSettings+".sshPrivateKey",
			"The sshPrivateKey must be a private key in PEM with no passphrase, in base64.")
	}
	record.Body.Set(path, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))))
	return nil
}
