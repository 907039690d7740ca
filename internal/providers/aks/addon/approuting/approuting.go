// Package approuting is application routing: a managed NGINX, or Istio as a gateway.
package approuting

import (
	"github.com/aksle-dev/aksle/internal/nodes/cloud"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

const (
	namespace = "app-routing-system"
	group     = "approuting.kubernetes.azure.com"
	className = "webapprouting.kubernetes.azure.com"
)

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "approuting", Title: "Application routing",
	Unchecked: "Its addresses lead nowhere, no DNS record or certificate is made, and a controller of your own gets no class. " +
		"Check the routing on AKS, or install ingress-nginx with --nodes real.",
	Wanted: func(f part.Facts) bool { return f.Routing != nil },
	Parts: func(f part.Facts) part.Parts {
		parts := part.Parts{
			Namespaces: []string{namespace},
			Loose:      []part.LooseKinds{{Group: group, Versions: []string{"v1alpha1"}, ClusterWide: []string{"NginxIngressController"}}},
		}
		if !f.Routing.NoNginx {
			nginx := part.Workload{Name: "nginx", Namespace: namespace, CPU: "500m", Memory: "127Mi", Replicas: 2}
			class := part.IngressClass(className, "webapprouting.kubernetes.azure.com/nginx")
			class.Annotations = map[string]string{cloud.ServiceAnnotation: namespace + "/" + nginx.Name}
			spec := map[string]any{"ingressClassName": className, "controllerNamePrefix": nginx.Name}
			parts.Workloads = append(parts.Workloads, nginx)
			parts.Objects = append(parts.Objects, class, part.LoadBalancer(namespace, nginx.Name, nginx.Selector(), f.Routing.Internal),
				part.Custom(group+"/v1alpha1", "NginxIngressController", "default", spec))
		}
		if f.Routing.Istio && f.GatewayAPI {
			parts.Objects = append(parts.Objects, part.GatewayClass("approuting-istio", "istio.aks.azure.com/gateway-controller"))
		}
		return parts
	},
}
