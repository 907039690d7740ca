package cloud

import (
	"cmp"
	"context"
	"errors"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	listers "k8s.io/client-go/listers/core/v1"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// ServeLoadBalancers gives each LoadBalancer Service the address that assign returns.
// While that fails, the Service has none.
func (c *Cluster) ServeLoadBalancers(ctx context.Context, assign func(*corev1.Service) (string, error)) {
	nodes.Control(ctx, c.Informers.Core().V1().Services().Informer(), func(ctx context.Context, service *corev1.Service) error {
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil {
			return nil
		}
		address, failure := assign(service)
		if address == addressOf(service) {
			return failure
		}
		service = service.DeepCopy()
		service.Status.LoadBalancer.Ingress = nil
		if failure == nil {
			ingress := corev1.LoadBalancerIngress{IP: address}
			if parsed, _ := netip.ParseAddr(address); parsed.IsLoopback() {
				// Or kube-proxy would take that address of each node's for the Service.
				ingress.IPMode = new(corev1.LoadBalancerIPModeProxy)
			}
			service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{ingress}
		}
		_, err := c.Client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
		return cmp.Or(failure, err)
	})
}

func addressOf(service *corev1.Service) string {
	if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		return ingress[0].IP
	}
	return ""
}

// Nothing answers at these: the first two are reserved for documentation, the last for private use.
var (
	publicRanges   = []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("192.0.2.0/24")}
	internalRanges = []netip.Prefix{netip.MustParsePrefix("10.239.240.0/20")}
)

// StandInAddresses hands out addresses for Services whose pods do not really run.
type StandInAddresses struct {
	services listers.ServiceLister
	given    map[types.UID]string // ahead of the cache
}

// NewStandInAddresses avoids the addresses that Services have.
func NewStandInAddresses(services listers.ServiceLister) *StandInAddresses {
	return &StandInAddresses{services: services, given: map[types.UID]string{}}
}

// Assign returns the address that a Service asks for or has, or else a free one.
func (s *StandInAddresses) Assign(service *corev1.Service) (string, error) {
	annotated := service.Annotations["service.beta.kubernetes.io/azure-load-balancer-ipv4"]
	for _, wish := range []string{annotated, service.Spec.LoadBalancerIP, addressOf(service)} {
		if _, err := netip.ParseAddr(wish); err == nil {
			return wish, nil
		}
	}
	services, _ := s.services.List(labels.Everything()) // a cache cannot fail
	taken, given := map[string]bool{}, map[types.UID]string{}
	for _, other := range services {
		if address, ok := s.given[other.UID]; ok && other.UID != service.UID {
			taken[address], given[other.UID] = true, address
		}
		taken[addressOf(other)] = true
	}
	s.given = given
	ranges := publicRanges
	if service.Annotations["service.beta.kubernetes.io/azure-load-balancer-internal"] == "true" {
		ranges = internalRanges
	}
	for _, prefix := range ranges {
		for address := prefix.Addr().Next(); prefix.Contains(address.Next()); address = address.Next() {
			if !taken[address.String()] {
				s.given[service.UID] = address.String()
				return address.String(), nil
			}
		}
	}
	return "", errors.New("no load balancer address is left")
}
