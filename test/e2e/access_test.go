package e2e

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/google/uuid"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

func serviceAccountToken(t *testing.T, kube h.Kube, audiences ...string) string {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	return h.Must(kube.CoreV1().ServiceAccounts("default").CreateToken(t.Context(),
		"default", request, metav1.CreateOptions{})).Status.Token
}

// signedIn uses a cluster's user kubeconfig, whose exec plugin signs in as the principal.
func signedIn(t *testing.T, kubeconfig []byte, principal h.API) h.Kube {
	config := h.NewKube(t, kubeconfig).Config
	h.Equal(t, "the user's certificate and token", len(config.CertData)+len(config.BearerToken), 0)
	for name, value := range principal.Environment() {
		config.ExecProvider.Env = append(config.ExecProvider.Env, clientcmdapi.ExecEnvVar{Name: name, Value: value})
	}
	return h.Kube{Interface: kubernetes.NewForConfigOrDie(config)}
}

func TestRolesDecideInARMAndInTheCluster(t *testing.T) {
	t.Parallel()
	s := shared(t)
	admins, team := uuid.NewString(), uuid.NewString()
	id := s.Cluster(t, "aadProfile", arm.Doc{"managed": true, "enableAzureRBAC": true, "adminGroupObjectIDs": []string{admins}})
	local, kubeconfig := s.Admin(t, id), s.Kubeconfig(t, id, "User")
	denied := func(api h.API, method string, id arm.ID) {
		t.Helper()
		h.Refused(t, api.Try(method, id, h.AKSVersion, nil), "AuthorizationFailed")
	}

	user, userID := s.Principal(t, team)
	denied(user, http.MethodGet, id)
	denied(user, http.MethodGet, s.Scope().Child("providers/Microsoft.ContainerService/managedClusters"))
	h.Equal(t, "subscriptions without a role", len(user.Get(t, "/subscriptions", "2022-12-01").Objects("value")), 0)
	s.Assign(t, "Reader", team, id.GroupID())
	h.Equal(t, "clusters that a group's Reader sees",
		len(user.Get(t, s.Scope().Child("providers/Microsoft.ContainerService/managedClusters"), h.AKSVersion).Objects("value")), 1)
	denied(user, http.MethodPost, id.Child("listClusterUserCredential"))
	denied(user, http.MethodDelete, id)
	s.Assign(t, "Azure Kubernetes Service Cluster User Role", userID, id)
	denied(user, http.MethodPost, id.Child("listClusterAdminCredential"))
	denied(user, http.MethodPost, id.Child("accessProfiles/clusterAdmin/listCredential"))

	kube := signedIn(t, user.Kubeconfig(t, id, "User"), user)
	h.Equal(t, "without a data role, pods are forbidden", apierrors.IsForbidden(kube.ListPods()), true)
	reader := s.Assign(t, "Azure Kubernetes Service RBAC Reader", team, id.Child("namespaces/default"))
	h.Check(t, kube.ListPods())
	_, otherNamespace := kube.CoreV1().Pods("kube-system").List(t.Context(), metav1.ListOptions{})
	_, secrets := kube.CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	exec := kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/namespaces/default/pods/any/exec").Do(t.Context()).Error()
	h.Equal(t, "forbidden to a reader", []bool{apierrors.IsForbidden(otherNamespace), apierrors.IsForbidden(secrets),
		apierrors.IsForbidden(exec)}, []bool{true, true, true})
	s.Delete(t, reader, h.RoleVersion)
	h.Equal(t, "pods are forbidden once the role is gone", apierrors.IsForbidden(kube.ListPods()), true)

	custom := s.Scope().Child("providers/Microsoft.Authorization/roleDefinitions", uuid.NewString())
	s.Put(t, custom, h.RoleVersion, h.JSON(`{"properties": {"roleName": "Pool keeper", "assignableScopes": [%q], "permissions": [
		{"actions": ["Microsoft.ContainerService/*/agentPools/*"], "notActions": ["*/delete"]}]}}`, id.GroupID()))
	s.Assign(t, "Pool keeper", userID, id)
	user.Put(t, id.Child("agentPools/work"), h.AKSVersion, h.PoolBody("count", 0))
	denied(user, http.MethodDelete, id.Child("agentPools/work"))
	h.Refused(t, s.Try(http.MethodDelete, custom, h.RoleVersion, nil), "RoleDefinitionHasAssignments")

	s.Assign(t, "Contributor", userID, s.Scope())
	denied(user, http.MethodPut, id.Child("providers/Microsoft.Authorization/roleAssignments", uuid.NewString()))
	h.Contains(t, h.RunFailing(t, user.Command(h.Binary(), "principal", "create", "friend", "--group", admins)), "AuthorizationFailed")

	s.Edit(t, id, func(p arm.Doc) { p.Set("disableLocalAccounts", true) })
	h.Refused(t, s.Try(http.MethodPost, id.Child("listClusterAdminCredential"), h.AKSVersion, nil), "BadRequest")
	h.Equal(t, "issued credentials are unknown", []bool{apierrors.IsUnauthorized(local.ListPods()),
		apierrors.IsUnauthorized(local.WithToken(local.Config.BearerToken).ListPods())}, []bool{true, true})
	member, _ := s.Principal(t, admins)
	signedIn(t, kubeconfig, member).Deploy(t, h.Deployment("web", 1, "10m"))
}

func TestAttachingAResourceTakesARightOnIt(t *testing.T) {
	t.Parallel()
	s := shared(t)
	theirs, mine := s.Group(t), s.Group(t)
	network, identity := theirs.Child("providers/Microsoft.Network/virtualNetworks/net"),
		theirs.Child("providers/Microsoft.ManagedIdentity/userAssignedIdentities/app")
	s.Put(t, network, h.NetworkVersion, h.JSON(`{"location": "westeurope", "properties": {"addressSpace": {"addressPrefixes": ["10.1.0.0/16"]},
		"subnets": [
		{"name": "first", "properties": {"addressPrefix": "10.1.0.0/24"}},
		{"name": "second", "properties": {"addressPrefix": "10.1.1.0/24"}}]}}`))
	s.Put(t, identity, "2023-01-31", arm.Doc{"location": "westeurope"})
	user, userID := s.Principal(t)
	s.Assign(t, "Contributor", userID, mine)
	lacks := func(id arm.ID, body arm.Doc, permission string) {
		t.Helper()
		h.Contains(t, h.Refused(t, user.Try(http.MethodPut, id, h.AKSVersion, body), "LinkedAuthorizationFailed").Message, permission)
	}

	id, first := h.ClusterID(mine, "c"), network.Child("subnets/first")
	address := arm.Doc{"id": theirs.Child("providers/Microsoft.Network/publicIPAddresses/out")}
	lacks(id, h.ClusterBody("networkProfile.loadBalancerProfile.outboundIPs.publicIPs", []arm.Doc{address}),
		"publicIPAddresses/join/action")
	lacks(id, h.ClusterBody("identityProfile.kubeletidentity.resourceId", identity), "assign/action")
	body := h.ClusterBody("pool.vnetSubnetID", strings.ToUpper(string(first)))
	body["identity"] = arm.Doc{"type": "UserAssigned", "userAssignedIdentities": arm.Doc{string(identity): arm.Doc{}}}
	lacks(id, body, "assign/action")
	s.Assign(t, "Managed Identity Operator", userID, identity)
	lacks(id, body, "subnets/join/action")
	joining := s.Assign(t, "Network Contributor", userID, first)
	user.Put(t, id, h.AKSVersion, body)
	lacks(id.Child("agentPools/work"), h.PoolBody("vnetSubnetID", network.Child("subnets/second")), "subnets/join/action")

	// What the cluster has already needs no right.
	s.Delete(t, joining, h.RoleVersion)
	user.Edit(t, id, func(p arm.Doc) { p.Objects("agentPoolProfiles")[0].Set("count", 2) })
	s.Delete(t, id, h.AKSVersion)
}

func TestWorkloadIdentityAndKeyRotation(t *testing.T) {
	t.Parallel()
	s := shared(t)
	id := s.Cluster(t, "securityProfile.workloadIdentity.enabled", true)
	kube, issuer := s.Admin(t, id), s.Get(t, id, h.AKSVersion).Text("properties.oidcIssuerProfile.issuerURL")
	_, discovery := raw(t, s, http.MethodGet, issuer[len(s.Endpoint):]+".well-known/openid-configuration", "", "")
	_, keys := raw(t, s, http.MethodGet, discovery.Text("jwks_uri")[len(s.Endpoint):], "", "")
	h.Equal(t, "the published keys", keys,
		h.JSON("%s", h.Must(kube.Discovery().RESTClient().Get().AbsPath("/openid/v1/jwks").DoRaw(t.Context()))))

	identityID := id.GroupID().Child("providers/Microsoft.ManagedIdentity/userAssignedIdentities/app")
	identity := s.Put(t, identityID, "2023-01-31", arm.Doc{"location": "westeurope"}).Object("properties")
	_, options := s.SDK(t)
	exchange := func(assertion string) (string, error) {
		file := filepath.Join(t.TempDir(), "token")
		h.Check(t, os.WriteFile(file, []byte(assertion), 0o600))
		token, err := h.Must(azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
			ClientOptions: options.ClientOptions, ClientID: identity.Text("clientId"), TenantID: s.Tenant, TokenFilePath: file,
			DisableInstanceDiscovery: true,
		})).GetToken(t.Context(), policy.TokenRequestOptions{Scopes: []string{s.Endpoint + "/.default"}})
		return token.Token, err
	}
	refused := func(assertion, code string) {
		t.Helper()
		if _, err := exchange(assertion); err == nil {
			t.Fatalf("the exchange should have failed with %s", code)
		} else {
			h.Contains(t, err.Error(), code)
		}
	}
	assertion, plain := serviceAccountToken(t, kube, "api://AzureADTokenExchange"), serviceAccountToken(t, kube)
	refused(assertion, "AADSTS700213")
	s.Put(t, identityID.Child("federatedIdentityCredentials/pod"), "2023-01-31",
		h.JSON(`{"properties": {"issuer": %q, "subject": "system:serviceaccount:default:default",
			"audiences": ["api://AzureADTokenExchange"]}}`, issuer))
	refused(plain, "AADSTS700213")
	s.Assign(t, "Reader", identity.Text("principalId"), id)
	response, _ := raw(t, s, http.MethodGet, string(id)+"?api-version="+h.AKSVersion, h.Must(exchange(assertion)), "")
	h.Equal(t, "a read with the pod's token", response.StatusCode, http.StatusOK)

	h.Equal(t, "the account's token is known", apierrors.IsForbidden(kube.WithToken(plain).ListPods()), true)
	s.Post(t, id.Child("rotateServiceAccountSigningKeys"), h.AKSVersion, nil)
	h.Equal(t, "it is still known after one rotation", apierrors.IsForbidden(kube.WithToken(plain).ListPods()), true)
	h.Must(exchange(assertion))
	s.Post(t, id.Child("rotateServiceAccountSigningKeys"), h.AKSVersion, nil)
	h.Equal(t, "it is unknown after two", apierrors.IsUnauthorized(kube.WithToken(plain).ListPods()), true)
	refused(assertion, "AADSTS700027")
	h.Must(exchange(serviceAccountToken(t, kube, "api://AzureADTokenExchange")))
}

func TestSettingsThatOpenAndClose(t *testing.T) {
	t.Parallel()
	s := shared(t)
	id := h.ClusterID(s.Group(t), "c")
	s.Put(t, id, "2020-01-01", h.ClusterBody("enableRBAC", false, "enablePodSecurityPolicy", true,
		"apiServerAccessProfile.authorizedIPRanges", []string{"203.0.113.0/24"}))
	kube := s.Admin(t, id)
	h.Check(t, kube.WithToken(serviceAccountToken(t, kube)).ListPods())
	h.Contains(t, s.Log.String(), "authorizedIPRanges is not enforced")

	privileged := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: h.Deployment("p", 1, "10m").Spec.Template.Spec}
	privileged.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: ptr.To(true)}
	_, err := kube.CoreV1().Pods("default").Create(t.Context(), privileged, metav1.CreateOptions{})
	h.Equal(t, "a privileged pod is forbidden", apierrors.IsForbidden(err), true)
	h.Eventually(t, func() error { // until the namespace has its service account
		_, err := kube.CoreV1().Pods("kube-system").Create(t.Context(), privileged, metav1.CreateOptions{})
		return err
	})

	s.Edit(t, id, func(p arm.Doc) { p.Set("apiServerAccessProfile.authorizedIPRanges", []string{"127.0.0.9"}) })
	if kube.ListPods() == nil {
		t.Error("a caller outside the ranges gets through")
	}
	if runtime.GOOS == "linux" { // elsewhere, loopback has one address
		inside := rest.CopyConfig(kube.Config)
		inside.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 9)}}).DialContext(ctx, network, address)
		}
		h.Check(t, h.Kube{Interface: kubernetes.NewForConfigOrDie(inside)}.ListPods())
	}
}

func TestAPrivateClusterListensOnlyOnThePrivateAddress(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a second loopback address")
	}
	s := h.Start(t, "--private-listen", "127.0.0.2")
	id := s.Cluster(t, "apiServerAccessProfile.enablePrivateCluster", true)
	kube := s.Admin(t, id)
	h.Contains(t, kube.Config.Host, "https://127.0.0.2:")
	kube.Config.ServerName = s.Get(t, id, h.AKSVersion).Text("properties.privateFQDN")
	kube.Config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	h.Contains(t, kube.Config.ServerName, ".privatelink.westeurope.")
	h.Check(t, h.Kube{Interface: kubernetes.NewForConfigOrDie(kube.Config)}.ListPods())
	kube.Config.Host = strings.Replace(kube.Config.Host, "127.0.0.2", "127.0.0.1", 1)
	h.Contains(t, h.Kube{Interface: kubernetes.NewForConfigOrDie(kube.Config)}.ListPods().Error(), "connection refused")
}
