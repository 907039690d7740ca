package cloud

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// ServiceAnnotation, on an add-on's IngressClass, names the LoadBalancer Service of its controller, as NAMESPACE/NAME.
const ServiceAnnotation = "aksle.dev/service"

const legacyClassAnnotation = "kubernetes.io/ingress.class"

var (
	gatewayAPI     = schema.GroupVersion{Group: "gateway.networking.k8s.io", Version: "v1"}
	gateways       = gatewayAPI.WithResource("gateways")
	gatewayClasses = gatewayAPI.WithResource("gatewayclasses")
)

// ServeIngresses gives an address to each Ingress and Gateway of an add-on's class. Nothing answers there.
func (c *Cluster) ServeIngresses(ctx context.Context) {
	networking := c.Informers.Networking().V1()
	classes, services := networking.IngressClasses().Informer(), c.Informers.Core().V1().Services().Informer()
	ingresses := nodes.Control(ctx, networking.Ingresses().Informer(), c.addressIngress, classes, services)
	ingresses.Follow(classes)
	ingresses.Follow(services)
	c.whileDefined(ctx, []schema.GroupVersionResource{gateways, gatewayClasses}, c.serveGateways)
}

// documentationAddress is the same for a name at every start. The range is reserved for documentation.
func documentationAddress(name string) string {
	return fmt.Sprintf("198.51.100.%d", 1+crc32.ChecksumIEEE([]byte(name))%254)
}

func (c *Cluster) addressIngress(ctx context.Context, ingress *networkingv1.Ingress) error {
	name := ptr.Deref(ingress.Spec.IngressClassName, ingress.Annotations[legacyClassAnnotation])
	standIns := labels.SelectorFromSet(labels.Set{nodes.StandInLabel: "true"})
	classes, _ := c.Informers.Networking().V1().IngressClasses().Lister().List(standIns) // a cache cannot fail
	// The application gateway's Ingresses name its controller in the annotation.
	i := slices.IndexFunc(classes, func(class *networkingv1.IngressClass) bool {
		return class.Name == name || class.Spec.Controller == name
	})
	if i < 0 {
		return nil
	}
	address := documentationAddress(classes[i].Name)
	service, exists, _ := c.Informers.Core().V1().Services().Informer().GetStore().GetByKey(classes[i].Annotations[ServiceAnnotation])
	if exists {
		address = cmp.Or(addressOf(service.(*corev1.Service)), address)
	}
	if current := ingress.Status.LoadBalancer.Ingress; len(current) == 1 && current[0].IP == address {
		return nil
	}
	ingress = ingress.DeepCopy()
	ingress.Status.LoadBalancer.Ingress = []networkingv1.IngressLoadBalancerIngress{{IP: address}}
	_, err := c.Client.NetworkingV1().Ingresses(ingress.Namespace).UpdateStatus(ctx, ingress, metav1.UpdateOptions{})
	return err
}

func (c *Cluster) serveGateways(ctx context.Context, informers []cache.SharedIndexInformer) {
	all, classes := informers[0], informers[1]
	nodes.Control(ctx, classes, func(ctx context.Context, class *unstructured.Unstructured) error {
		if !nodes.IsStandIn(class) {
			return nil
		}
		return c.setStatus(ctx, gatewayClasses, class, map[string]any{"conditions": trueConditions(class, "Accepted")})
	})
	nodes.Control(ctx, all, func(ctx context.Context, gateway *unstructured.Unstructured) error {
		class, exists, _ := classes.GetStore().GetByKey(text(gateway, "spec", "gatewayClassName")) // a cache cannot fail
		if !exists || !nodes.IsStandIn(class.(metav1.Object)) {
			return nil
		}
		return c.setStatus(ctx, gateways, gateway, map[string]any{
			"addresses":  []any{map[string]any{"type": "IPAddress", "value": documentationAddress(string(gateway.GetUID()))}},
			"conditions": trueConditions(gateway, "Accepted", "Programmed"),
		})
	}, classes).Follow(classes)
}

func trueConditions(object *unstructured.Unstructured, kinds ...string) (conditions []any) {
	for _, kind := range kinds {
		conditions = append(conditions, map[string]any{
			"type": kind, "status": "True", "reason": kind, "message": "Aksle stands in for this add-on, and carries no traffic.",
			"observedGeneration": object.GetGeneration(), "lastTransitionTime": text(object, "metadata", "creationTimestamp"),
		})
	}
	return conditions
}
