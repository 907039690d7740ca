package part

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/aksle-dev/aksle/internal/nodes"
)

// ManagedByLabel is "aks" on all that AKS installs.
const ManagedByLabel = "kubernetes.azure.com/managedby"

// DefaultClassAnnotation is "true" on the class of claims that name none.
const DefaultClassAnnotation = "storageclass.kubernetes.io/is-default-class"

// Driver installs a CSI driver for persistent volumes.
func Driver(name string) runtime.Object {
	return &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSIDriverSpec{AttachRequired: new(false)}}
}

// StorageClass is one of a driver's built-in ones.
func StorageClass(name, driver, sku string) *storagev1.StorageClass {
	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: driver, Parameters: map[string]string{"skuName": sku},
		AllowVolumeExpansion: new(true), ReclaimPolicy: new(corev1.PersistentVolumeReclaimDelete),
	}
	if driver == nodes.DiskDriver {
		class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
	}
	return class
}

// LoadBalancer is the Service for HTTP and HTTPS in front of some pods.
func LoadBalancer(namespace, name string, selector map[string]string, internal bool) runtime.Object {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: namespace,
			Annotations: map[string]string{"service.beta.kubernetes.io/azure-load-balancer-internal": strconv.FormatBool(internal)},
		},
		Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Selector: selector, Ports: []corev1.ServicePort{
			{Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080)}, {Name: "https", Port: 443, TargetPort: intstr.FromInt32(8443)},
		}},
	}
}

// IngressClass gives its Ingresses an address.
func IngressClass(name, controller string) *networkingv1.IngressClass {
	return &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: networkingv1.IngressClassSpec{Controller: controller}}
}

// GatewayClass gives its Gateways an address. The cluster must have the Gateway API.
func GatewayClass(name, controller string) runtime.Object {
	return Custom("gateway.networking.k8s.io/v1", "GatewayClass", name, map[string]any{"controllerName": controller})
}
