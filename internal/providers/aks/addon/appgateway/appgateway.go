// Package appgateway is the ingress controller of Azure's application gateway.
package appgateway

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "appgateway", Title: "Application gateway controller",
	Unchecked: "No gateway is made or configured, and its Ingresses' address leads nowhere. Check the routing on AKS.",
	Wanted:    func(f part.Facts) bool { return f.ApplicationGateway },
	Parts: func(part.Facts) part.Parts {
		return part.Parts{
			Loose: []part.LooseKinds{
				{Group: "appgw.ingress.k8s.io", Versions: []string{"v1"}, Namespaced: []string{"AzureIngressProhibitedTarget"}},
				{Group: "appgw.ingress.azure.io", Versions: []string{"v1beta1"}, Namespaced: []string{"AzureApplicationGatewayRewrite"}},
			},
			Workloads: []part.Workload{
				{Name: "ingress-appgw-deployment", Labels: map[string]string{"app": "ingress-appgw"}, CPU: "100m", Memory: "20Mi", Replicas: 1},
			},
			Objects: []runtime.Object{part.IngressClass("azure-application-gateway", "azure/application-gateway")},
		}
	},
}
