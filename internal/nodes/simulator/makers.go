package simulator

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	expiring "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/aksle-dev/aksle/internal/nodes"
)

const (
	// makersRecord is the ConfigMap in kube-system that keeps makers.known. A hook and its role are gone within a second.
	makersRecord = "aksle-simulator"
	// answersLast spares the authoriser the same questions for each replica.
	answersLast = 10 * time.Second
)

// makers knows which of the user's simulated pods, now or earlier, could have created Secrets or ConfigMaps.
type makers struct {
	kubelet *kubelet
	asked   *expiring.Expiring
	// rebound is set when a binding has changed since the running pods were last asked about.
	rebound atomic.Bool

	mu sync.Mutex
	// known describes a pod by what it may create: "secrets" everywhere, or "secrets.NAMESPACE". It is nil until loaded.
	known map[string]string
}

func newMakers(k *kubelet) *makers {
	m := &makers{kubelet: k, asked: expiring.NewExpiring()}
	rebind := func(metav1.Object) { m.rebound.Store(true) }
	nodes.OnChange(k.Informers.Rbac().V1().RoleBindings().Informer(), rebind)
	nodes.OnChange(k.Metadata.ForResource(rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")).Informer(), rebind)
	return m
}

func makerKey(kind objectKind, namespace string) string {
	return strings.TrimSuffix(kind.resource+"."+namespace, ".")
}

// find describes a pod that could have made an object in a namespace, or returns "".
func (m *makers) find(ctx context.Context, kind objectKind, namespace string) (string, error) {
	if maker, err := m.lookUp(ctx, kind, namespace); maker != "" || err != nil || !m.rebound.Swap(false) {
		return maker, err
	}
	// An operator may have been given its role after it started.
	accounts := sets.New[string]()
	for _, object := range m.kubelet.pods.List() {
		pod := object.(*corev1.Pod)
		if pod.Status.Phase != corev1.PodRunning || !hasToken(pod) || nodes.IsStandIn(pod) || m.kubelet.nodeOf(pod) == nil ||
			accounts.Has(accountOf(pod)) {
			continue
		}
		accounts.Insert(accountOf(pod))
		if err := m.ask(ctx, pod); err != nil {
			m.rebound.Store(true)
			return "", err
		}
	}
	return m.lookUp(ctx, kind, namespace)
}

// observe learns what a pod may create, before one of its containers is reported to have started.
func (m *makers) observe(ctx context.Context, pod *corev1.Pod) error {
	key := [2]string{accountOf(pod), string(pod.UID)}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		key[1] = string(owner.UID)
	}
	if _, asked := m.asked.Get(key); asked || !hasToken(pod) {
		return nil
	}
	err := m.ask(ctx, pod)
	if err == nil {
		m.asked.Set(key, nil, answersLast)
	}
	return err
}

func accountOf(pod *corev1.Pod) string {
	return serviceaccount.MakeUsername(pod.Namespace, pod.Spec.ServiceAccountName)
}

func hasToken(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Projected != nil &&
			slices.ContainsFunc(v.Projected.Sources, func(s corev1.VolumeProjection) bool { return s.ServiceAccountToken != nil })
	})
}

func (m *makers) ask(ctx context.Context, pod *corev1.Pod) error {
	groups := append(serviceaccount.MakeGroupNames(pod.Namespace), user.AllAuthenticated)
	for _, namespace := range m.namespacesOf(pod, groups) {
		for _, kind := range []objectKind{secret, configMap} {
			if maker, err := m.lookUp(ctx, kind, namespace); err != nil {
				return err
			} else if maker != "" {
				continue
			}
			review, err := m.kubelet.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User: accountOf(pod), Groups: groups,
					ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: kind.resource, Namespace: namespace},
				},
			}, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			if review.Status.Allowed {
				maker := fmt.Sprintf("the pod %s/%s (service account %s)", pod.Namespace, pod.Name, pod.Spec.ServiceAccountName)
				m.add(ctx, makerKey(kind, namespace), maker)
			}
		}
	}
	return nil
}

// namespacesOf lists where a pod may have rights: everywhere first, at home, and wherever a binding names it.
func (m *makers) namespacesOf(pod *corev1.Pod, groups []string) []string {
	namespaces := sets.New(metav1.NamespaceAll, pod.Namespace)
	bindings, _ := m.kubelet.Informers.Rbac().V1().RoleBindings().Lister().List(labels.Everything()) // a cache cannot fail
	for _, binding := range bindings {
		if slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool {
			return s.Name == pod.Spec.ServiceAccountName && s.Namespace == pod.Namespace || s.Name == accountOf(pod) ||
				s.Kind == rbacv1.GroupKind && slices.Contains(groups, s.Name)
		}) {
			namespaces.Insert(binding.Namespace)
		}
	}
	return sets.List(namespaces)
}

func (m *makers) lookUp(ctx context.Context, kind objectKind, namespace string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil {
		record, err := m.kubelet.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, makersRecord, metav1.GetOptions{})
		if nodes.IgnoreNotFound(err) != nil {
			return "", err
		}
		m.known = map[string]string{}
		maps.Copy(m.known, record.Data)
	}
	return cmp.Or(m.known[makerKey(kind, namespace)], m.known[makerKey(kind, metav1.NamespaceAll)]), nil
}

// add follows a lookUp.
func (m *makers) add(ctx context.Context, key, maker string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.known[key] = maker
	record := coreapply.ConfigMap(makersRecord, metav1.NamespaceSystem).WithData(m.known)
	options := metav1.ApplyOptions{FieldManager: "aksle", Force: true}
	// A failure, as over a quota, must not keep the pod from starting.
	if _, err := m.kubelet.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Apply(ctx, record, options); err != nil {
		slog.Warn("could not store which pods may make Secrets", "cause", err)
	}
	for _, namespace := range m.kubelet.pods.ListIndexFuncValues(pendingIn) {
		m.kubelet.revisit(pendingIn, namespace)
	}
}
