package nodes

import (
	"context"
	"errors"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
)

// serveLoadBalancers gives each LoadBalancer Service the address that assign returns.
func serveLoadBalancers(ctx context.Context, client kubernetes.Interface, factory informers.SharedInformerFactory, assign func(*corev1.Service) (string, error)) {
	control(ctx, factory.Core().V1().Services().Informer(), func(ctx context.Context, service *corev1.Service) error {
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil {
			return nil
		}
		address, err := assign(service)
		if err != nil || address == addressOf(service) {
			return err
		}
		service = service.DeepCopy()
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address}}
		if parsed, _ := netip.ParseAddr(address); parsed.IsLoopback() {
			// Or kube-proxy would take that address of each node's for the Service.
			service.Status.LoadBalancer.Ingress[0].IPMode = new(corev1.LoadBalancerIPModeProxy)
		}
		_, err = client.CoreV1().Services(service.Namespace).UpdateStatus(ctx, service, metav1.UpdateOptions{})
		return err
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

// standInAddresses hands out addresses for Services whose pods do not really run.
type standInAddresses struct {
	services listers.ServiceLister
	given    map[types.UID]string // ahead of the cache
}

func newStandInAddresses(services listers.ServiceLister) *standInAddresses {
	return &standInAddresses{services: services, given: map[types.UID]string{}}
}

func (s *standInAddresses) assign(service *corev1.Service) (string, error) {
	for _, wish := range []string{service.Annotations["service.beta.kubernetes.io/azure-load-balancer-ipv4"], service.Spec.LoadBalancerIP, addressOf(service)} {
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
