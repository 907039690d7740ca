// Package istio is the managed service mesh.
package istio

import "github.com/aksle-dev/aksle/internal/providers/aks/addon/part"

const (
	systemNamespace  = "aks-istio-system"
	ingressNamespace = "aks-istio-ingress"
	revisionLabel    = "istio.io/rev"
)

// Istio's types are protocol buffers, from which no definition can be generated as from the others'.
var kinds = []part.LooseKinds{
	{
		Group: "networking.istio.io", Versions: []string{"v1", "v1beta1", "v1alpha3"},
		Namespaced: []string{"VirtualService", "DestinationRule", "Gateway", "ServiceEntry", "Sidecar", "WorkloadEntry", "WorkloadGroup"},
	},
	{Group: "networking.istio.io", Versions: []string{"v1alpha3"}, Namespaced: []string{"EnvoyFilter"}},
	{Group: "networking.istio.io", Versions: []string{"v1beta1"}, Namespaced: []string{"ProxyConfig"}},
	{
		Group: "security.istio.io", Versions: []string{"v1", "v1beta1"},
		Namespaced: []string{"AuthorizationPolicy", "PeerAuthentication", "RequestAuthentication"},
	},
	{Group: "telemetry.istio.io", Versions: []string{"v1", "v1alpha1"}, Namespaced: []string{"Telemetry"}},
	{Group: "extensions.istio.io", Versions: []string{"v1alpha1"}, Namespaced: []string{"WasmPlugin"}},
}

// Addon is for the catalogue.
var Addon = part.Addon{
	Name: "istio", Title: "Istio",
	Unchecked: "No sidecar is injected or takes room, and no route or policy has an effect. Check the mesh on AKS.",
	Wanted:    func(f part.Facts) bool { return f.Mesh != nil },
	Parts: func(f part.Facts) part.Parts {
		parts := part.Parts{Namespaces: []string{systemNamespace, ingressNamespace, "aks-istio-egress"}, Loose: kinds}
		for _, revision := range f.Mesh.Revisions {
			parts.Workloads = append(parts.Workloads, part.Workload{
				Name: "istiod-" + revision, Namespace: systemNamespace, Labels: map[string]string{"app": "istiod", revisionLabel: revision},
				CPU: "500m", Memory: "2Gi", Replicas: 2,
			})
		}
		if f.Mesh.ExternalGateway {
			addGateway(&parts, "external", f.Mesh.Revisions)
		}
		if f.Mesh.InternalGateway {
			addGateway(&parts, "internal", f.Mesh.Revisions)
		}
		if f.GatewayAPI {
			parts.Objects = append(parts.Objects, part.GatewayClass("istio", "istio.io/gateway-controller"))
		}
		return parts
	},
}

// addGateway adds one Service, and pods of each revision behind it.
func addGateway(parts *part.Parts, mode string, revisions []string) {
	name := "aks-istio-ingressgateway-" + mode
	for _, revision := range revisions {
		parts.Workloads = append(parts.Workloads, part.Workload{
			Name: name + "-" + revision, Namespace: ingressNamespace, Labels: map[string]string{"istio": name, revisionLabel: revision},
			CPU: "100m", Memory: "128Mi", Replicas: 2,
		})
	}
	parts.Objects = append(parts.Objects, part.LoadBalancer(ingressNamespace, name, map[string]string{"istio": name}, mode == "internal"))
}
