package simulator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/notice"
)

const (
	// retryInterval is for what holds a pod and is not watched.
	retryInterval = 3 * time.Second
	// applyGrace is how long an object may follow its pod in the same apply, before it is taken for a hook's.
	applyGrace = 1500 * time.Millisecond
	// rootCA is published to every namespace, a moment after that is made.
	rootCA = "kube-root-ca.crt"
)

type objectKind struct{ name, resource string }

var (
	secret    = objectKind{"Secret", "secrets"}
	configMap = objectKind{"ConfigMap", "configmaps"}
)

// need is an object, with some of its keys, without which a pod does not start.
type need struct {
	kind objectKind
	name string
	keys []string
}

func (n need) notFound() string {
	return fmt.Sprintf("%s %q not found", strings.ToLower(n.kind.name), n.name)
}

// needs names each object once.
type needs []need

func (all *needs) add(kind objectKind, name string, optional *bool, keys ...string) {
	if ptr.Deref(optional, false) || kind == configMap && name == rootCA {
		return
	}
	if i := slices.IndexFunc(*all, func(n need) bool { return n.kind == kind && n.name == name }); i >= 0 {
		(*all)[i].keys = append((*all)[i].keys, keys...)
	} else {
		*all = append(*all, need{kind, name, keys})
	}
}

// lack is what is missing of a need: one key, or else the object.
type lack struct {
	key string
	// expected says that the pod is about to start all the same.
	expected bool
}

// lackOf returns nil if a need is met, or would be by something that does not run here.
func (p *pass) lackOf(n need) *lack {
	present, err := p.keysOf(n)
	missing := &lack{}
	switch i := slices.IndexFunc(n.keys, func(key string) bool { return !present.Has(key) }); {
	case apierrors.IsNotFound(err):
	case err != nil:
		p.fail(err)
		return missing
	case i < 0:
		return nil
	case len(present) > 0: // only an empty object is a place for a program to fill
		return &lack{key: n.keys[i]}
	default:
		missing.key = n.keys[i]
	}
	maker := p.makerOf(n)
	if maker == "" {
		return missing
	}
	if !p.reached(p.pod.CreationTimestamp, applyGrace) {
		return &lack{expected: true}
	}
	p.notify(notice.Notice{
		Kind: notice.Assumed, Subject: fmt.Sprintf("%s/%s/%s", n.kind.name, p.pod.Namespace, n.name),
		Message: fmt.Sprintf("The pod %s was started without this %s, because %s might have made it if it ran. "+
			"Create it yourself, or check with --nodes real.", p.pod.Name, n.kind.name, maker),
	})
	return nil
}

func (p *pass) makerOf(n need) string {
	if n.kind == secret {
		if class := p.vaultClassThatSyncs(n.name); class != "" {
			return "the Secrets Store driver, for the SecretProviderClass " + class + ","
		}
	}
	maker, err := p.makers.find(p.ctx, n.kind, p.pod.Namespace)
	p.fail(err)
	return maker
}

// keysOf asks the API server. A cache would lag behind the pod, and hold every Secret in memory.
func (p *pass) keysOf(n need) (sets.Set[string], error) {
	if n.kind == secret {
		object, err := p.Client.CoreV1().Secrets(p.pod.Namespace).Get(p.ctx, n.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return sets.KeySet(object.Data), nil
	}
	object, err := p.Client.CoreV1().ConfigMaps(p.pod.Namespace).Get(p.ctx, n.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return sets.KeySet(object.Data).Union(sets.KeySet(object.BinaryData)), nil
}
