package real

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/network"
	"github.com/aksle-dev/aksle/internal/nodes/policy"
)

// dnsPod stands for the gateway's DNS, since policies written for AKS allow DNS by selecting its pods.
var dnsPod = &corev1.Pod{
	ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Labels: dnsLabels},
	Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: dnsPorts}}},
	Status:     corev1.PodStatus{PodIP: network.GatewayAddress.String()},
}

// enforcePolicies keeps every node's rules current.
func (s *site) enforcePolicies() {
	changed := make(chan struct{}, 1)
	notify := func(metav1.Object) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	core, policies := s.factory.Core().V1(), s.factory.Networking().V1().NetworkPolicies()
	for _, informer := range []cache.SharedIndexInformer{core.Pods().Informer(), core.Namespaces().Informer(), policies.Informer()} {
		nodes.OnChange(informer, notify)
	}
	go func() {
		for {
			select {
			case <-s.ctx.Done():
				return
			case <-changed:
			}
			if err := s.protectAll(); err != nil {
				slog.Warn("will retry", "cause", err)
				time.AfterFunc(time.Second, func() { notify(nil) })
			}
		}
	}()
}

func (s *site) protectAll() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.members {
		err = errors.Join(err, s.protect(m))
	}
	return err
}

// protect gives a node the rules that it should have now. The caller holds mu.
func (s *site) protect(m *member) error {
	if !s.network.Policies || m.link == nil {
		return nil
	}
	var c policy.Cluster // a cache cannot fail
	c.Policies, _ = s.factory.Networking().V1().NetworkPolicies().Lister().List(labels.Everything())
	c.Namespaces, _ = s.factory.Core().V1().Namespaces().Lister().List(labels.Everything())
	c.Pods, _ = s.factory.Core().V1().Pods().Lister().List(labels.Everything())
	// A stand-in has its node's address, which is no pod's to close or to open.
	c.Pods = append(slices.DeleteFunc(c.Pods, func(pod *corev1.Pod) bool { return nodes.IsStandIn(pod) }), dnsPod)
	rules := c.Rules(m.Name)
	if rules == m.rules {
		return nil
	}
	err := m.link.SetRules(rules)
	if err == nil {
		m.rules = rules
	}
	return err
}
