package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/source"
)

// refer names another Flux object that the pass may use, and watches it.
func (p *pass) refer(kind, namespace, name string) (key, error) {
	id := key{kind, cmp.Or(namespace, p.key.namespace), name}
	if err := p.checkAccess(id); err != nil {
		return id, err
	}
	p.watch(id)
	return id, nil
}

func (p *pass) checkAccess(id key) error {
	if id.namespace == p.key.namespace || !p.settings.Confines(p.key.namespace) {
		return nil
	}
	return because("AccessDenied", fmt.Errorf("cannot use %s: references to other namespaces are blocked while multi-tenancy is enforced", id))
}

// watch has the worker woken when another object changes.
func (p *pass) watch(id key) {
	p.engine.mu.Lock()
	defer p.engine.mu.Unlock()
	p.reads[id] = true
}

// lookUp reads another Flux object.
func (p *pass) lookUp(ctx context.Context, id key) (object, error) {
	k := p.engine.kinds[id.kind]
	if k == nil || k.new == nil {
		return nil, unsupported(map[string]bool{"a source of kind " + id.kind: true})
	}
	live, found := &unstructured.Unstructured{}, k.new()
	live.SetGroupVersionKind(k.version.WithKind(k.name))
	err := p.engine.cluster.Get(ctx, client.ObjectKey{Namespace: id.namespace, Name: id.name}, live)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%s does not exist", id)
	}
	if err != nil {
		return nil, err
	}
	return found, runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, found)
}

// artifact returns the content that a source last fetched.
func (p *pass) artifact(ctx context.Context, kind, namespace, name string) (*source.Artifact, error) {
	id, err := p.refer(kind, namespace, name)
	if err != nil {
		return nil, err
	}
	p.engine.mu.Lock()
	artifact, tried := p.engine.artifacts[id]
	p.engine.mu.Unlock()
	if artifact != nil {
		return artifact, nil
	}
	found, err := p.lookUp(ctx, id)
	if _, isSource := found.(sourcev1.Source); err == nil && !isSource {
		err = fmt.Errorf("%s is not a source", id)
	}
	switch {
	case err != nil:
	case !tried:
		// After a restart the last verdict stands until the source has been fetched again.
		return nil, errNotYet
	case isReady(found):
		err = fmt.Errorf("%s has no content, or is suspended and has not been fetched since the server started", id)
	default:
		err = fmt.Errorf("%s is not ready: %s", id, readyMessage(found))
	}
	return nil, because(meta.ArtifactFailedReason, err)
}

func isReady(o object) bool {
	ready := apimeta.FindStatusCondition(o.GetConditions(), meta.ReadyCondition)
	return ready != nil && ready.Status == "True" && ready.ObservedGeneration == o.GetGeneration()
}

func readyMessage(o object) string {
	if ready := apimeta.FindStatusCondition(o.GetConditions(), meta.ReadyCondition); ready != nil {
		return ready.Message
	}
	return "it has not been reconciled"
}

// serviceAccount is the account that the object acts as, or "" for the engine itself.
func (p *pass) serviceAccount(named string) string {
	if named == "" && p.settings.Confines(p.key.namespace) {
		return DefaultServiceAccount
	}
	return named
}

// actor is the client with which the object changes the cluster.
func (p *pass) actor(named string) (*kube.Cluster, error) {
	if account := p.serviceAccount(named); account != "" {
		return p.engine.cluster.As(p.key.namespace, account)
	}
	return p.engine.cluster, nil
}

// unlessAbandoned forgives a clean-up that was forbidden because the account or
// its whole namespace is gone. The object could otherwise never be deleted.
func (p *pass) unlessAbandoned(ctx context.Context, named string, err error) error {
	account := p.serviceAccount(named)
	if err == nil || account == "" {
		return err
	}
	if apierrors.IsNotFound(p.engine.cluster.Get(ctx, client.ObjectKey{Namespace: p.key.namespace, Name: account},
		&corev1.ServiceAccount{})) {
		return nil
	}
	return err
}

// data reads a ConfigMap or Secret beside the object. A missing optional one is empty.
func (p *pass) data(ctx context.Context, kind, name string, optional bool) (map[string]string, error) {
	id := client.ObjectKey{Namespace: p.key.namespace, Name: name}
	values := map[string]string{}
	var err error
	switch kind {
	case "ConfigMap":
		var configMap corev1.ConfigMap
		err = p.engine.cluster.Get(ctx, id, &configMap)
		values = configMap.Data
	case "Secret":
		var secret corev1.Secret
		err = p.engine.cluster.Get(ctx, id, &secret)
		for name, value := range secret.Data {
			values[name] = string(value)
			if name != "username" {
				p.secrets.Add(string(value))
			}
		}
	default:
		err = errors.New("the kind must be ConfigMap or Secret")
	}
	if err != nil && (!optional || !apierrors.IsNotFound(err)) {
		return nil, fmt.Errorf("read %s %s: %w", kind, id, err)
	}
	return values, nil
}
