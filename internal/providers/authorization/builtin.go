package authorization

import (
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/entra"
)

const ownerRole = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635"

const (
	aks = "Microsoft.ContainerService/managedClusters/"
	arc = "Microsoft.Kubernetes/connectedClusters/"
)

type role struct {
	name string
	permission
}

// under puts a prefix before each of the words.
func under(prefix, words string) []string {
	actions := strings.Fields(words)
	for i := range actions {
		actions[i] = prefix + actions[i]
	}
	return actions
}

// manages is a role with some actions, and the reads that such roles have in common.
func manages(name string, actions ...string) role {
	common := []string{"Microsoft.Authorization/*/read", "Microsoft.Resources/subscriptions/resourceGroups/read"}
	return role{name, permission{Actions: slices.Concat(actions, common)}}
}

// The roles that Azure RBAC has inside a cluster mirror Kubernetes' view, edit, admin and cluster-admin.
const (
	workloads = `apps/daemonsets apps/deployments apps/replicasets apps/statefulsets autoscaling/horizontalpodautoscalers
		batch/cronjobs batch/jobs configmaps endpoints events events.k8s.io/events networking.k8s.io/ingresses
		networking.k8s.io/networkpolicies persistentvolumeclaims pods policy/poddisruptionbudgets replicationcontrollers
		serviceaccounts services`
	readOnly = `apps/controllerrevisions discovery.k8s.io/endpointslices limitranges metrics.k8s.io/nodes metrics.k8s.io/pods
		namespaces resourcequotas`
)

func inCluster(name, cluster string, dataActions, notDataActions []string) role {
	r := manages(name)
	r.DataActions, r.NotDataActions = dataActions, notDataActions
	if cluster == aks && slices.Contains(dataActions, aks+"*") {
		r.Actions = append(r.Actions, aks+"listClusterUserCredential/action")
	}
	return r
}

func each(cluster, resources, verb string) []string {
	return under(cluster, strings.Join(strings.Fields(resources), "/"+verb+" ")+"/"+verb)
}

func viewer(name, cluster string) role {
	return inCluster(name, cluster, each(cluster, workloads+" "+readOnly, "read"), nil)
}

func writer(name, cluster string) role {
	return inCluster(name, cluster,
		slices.Concat(each(cluster, workloads+" secrets coordination.k8s.io/leases", "*"), each(cluster, readOnly, "read")), nil)
}

func admin(name, cluster string) role {
	return inCluster(name, cluster, under(cluster, "*"),
		under(cluster, "resourcequotas/write resourcequotas/delete namespaces/write namespaces/delete"))
}

func data(name string, dataActions ...string) role {
	return role{name, permission{DataActions: dataActions}}
}

// builtInRoles have Azure's ids and names.
var builtInRoles = map[string]role{
	ownerRole: {"Owner", permission{Actions: []string{"*"}}},
	"b24988ac-6180-42a0-ab88-20f7382dd24c": {"Contributor", permission{
		Actions: []string{"*"}, NotActions: under("Microsoft.Authorization/", "*/write */delete elevateAccess/action"),
	}},
	"acdd72a7-3385-48ef-bd42-f606fba81ae7": {"Reader", permission{Actions: []string{"*/read"}}},
	"18d7d88d-d35e-4fb5-a5c3-7773c20a72d9": manages("User Access Administrator", "*/read", "Microsoft.Authorization/*"),
	"f58310d9-a9f6-439a-9e8d-f62e7b41a168": manages("Role Based Access Control Administrator",
		"*/read", assignmentType+"/write", assignmentType+"/delete"),

	"ed7f3fbd-7b88-4dd4-9017-9adb7ce333f8": manages("Azure Kubernetes Service Contributor Role", aks+"*",
		"Microsoft.ContainerService/locations/*"),
	"0ab0b1a8-8aac-4efd-b8c2-3ee1fb270be8": {"Azure Kubernetes Service Cluster Admin Role", permission{
		Actions: under(aks, "read listClusterAdminCredential/action accessProfiles/listCredential/action runCommand/action"),
	}},
	"4abbcc35-e782-43d8-92c5-2d3f1bd2253f": {"Azure Kubernetes Service Cluster User Role",
		permission{Actions: under(aks, "read listClusterUserCredential/action")}},
	"1afdec4b-e479-420e-99e7-f82237c7c5e6": {"Azure Kubernetes Service Cluster Monitoring User",
		permission{Actions: under(aks, "read listClusterMonitoringUserCredential/action")}},
	"7f6c6a51-bcf8-42ba-9220-52d62157d7db": viewer("Azure Kubernetes Service RBAC Reader", aks),
	"a7ffa36f-339b-4b5c-8bdf-e2c188b2c0eb": writer("Azure Kubernetes Service RBAC Writer", aks),
	"3498e952-d568-435e-9b2c-8d77e338d7f7": admin("Azure Kubernetes Service RBAC Admin", aks),
	"b1ff04bb-8a4e-4dc4-8eb5-8693973ce19b": inCluster("Azure Kubernetes Service RBAC Cluster Admin", aks, under(aks, "*"), nil),

	"34e09817-6cbe-4d01-b1a2-e0eac5743d41": manages("Kubernetes Cluster - Azure Arc Onboarding", arc+"read", arc+"write"),
	"00493d72-78f6-4148-b6c5-d3ce8e4799dd": manages("Azure Arc Enabled Kubernetes Cluster User Role",
		arc+"listClusterUserCredential/action"),
	"63f0a09d-1495-4db4-a681-037d84835eb4": viewer("Azure Arc Kubernetes Viewer", arc),
	"5b999177-9696-4545-85c7-50de3797e5a1": writer("Azure Arc Kubernetes Writer", arc),
	"dffb1e0c-446f-4dde-a09f-99eb5cc68b96": admin("Azure Arc Kubernetes Admin", arc),
	"8393591c-06b9-48a2-a542-1bd6b377f6a2": inCluster("Azure Arc Kubernetes Cluster Admin", arc, under(arc, "*"), nil),
	"85cb6faf-e071-4c9b-8136-154b5a04f717": manages("Kubernetes Extension Contributor", "Microsoft.KubernetesConfiguration/extensions/*"),

	"4d97b98b-1d4f-4787-a291-c67834d212e7": manages("Network Contributor", "Microsoft.Network/*"),
	"b12aa53e-6015-4669-85d0-8515ebb3ae7f": manages("Private DNS Zone Contributor", "Microsoft.Network/privateDnsZones/*",
		"Microsoft.Network/virtualNetworks/read"),
	"befefa01-2a29-4197-83a8-272ff33ce314": manages("DNS Zone Contributor", "Microsoft.Network/dnsZones/*"),
	"f1a07417-d97a-45cb-824c-7a7467783830": manages("Managed Identity Operator",
		under(entra.IdentityType+"/", "read */read assign/action")...),
	"e40ec5ca-96e0-45a2-b4ff-59039f2c2b59": manages("Managed Identity Contributor",
		under(entra.IdentityType+"/", "read write delete federatedIdentityCredentials/*")...),
	"92aaf0da-9dab-42b6-94a3-d43ce8d16293": manages("Log Analytics Contributor", "*/read",
		"Microsoft.OperationalInsights/*", "Microsoft.OperationsManagement/*"),

	// Stacks hand these to a cluster's identities. Aksle has none of the services that they open.
	"7f951dda-4ed3-4680-a7ca-43fe172d538d": {"AcrPull",
		permission{Actions: under("Microsoft.ContainerRegistry/registries/", "pull/read")}},
	"8311e382-0749-4cb8-b61a-304f252e45ec": {"AcrPush",
		permission{Actions: under("Microsoft.ContainerRegistry/registries/", "pull/read push/write")}},
	"3913510d-42f4-4e42-8a64-420c390055eb": data("Monitoring Metrics Publisher", "Microsoft.Insights/Metrics/Write"),
	"4633458b-17de-408a-b874-0445c86b69e6": data("Key Vault Secrets User", "Microsoft.KeyVault/vaults/secrets/getSecret/action"),
	"2a2b9908-6ea1-4ae2-8e65-a410df84e7d1": data("Storage Blob Data Reader",
		"Microsoft.Storage/storageAccounts/blobServices/containers/blobs/read"),
	"ba92f5b4-2d11-453d-a403-e96b0029c9fe": data("Storage Blob Data Contributor",
		"Microsoft.Storage/storageAccounts/blobServices/containers/blobs/*"),
}
