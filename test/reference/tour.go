// Package reference calls every operation of AKS 2020-01-01 through the SDK of that time, and checks each effect.
package reference

import (
	"net/http"
	"testing"

	//nolint:staticcheck // the only client of this version
	aks "github.com/Azure/azure-sdk-for-go/services/containerservice/mgmt/2020-01-01/containerservice"
	"github.com/Azure/go-autorest/autorest"      //nolint:staticcheck // its runtime
	"github.com/Azure/go-autorest/autorest/adal" //nolint:staticcheck // its sign-in
	"github.com/Azure/go-autorest/autorest/azure"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	h "github.com/aksle-dev/aksle/test/harness"
)

const (
	name     = "old"
	firstApp = "aaaaaaaa-0000-4000-8000-000000000001"
	otherApp = "aaaaaaaa-0000-4000-8000-000000000002"
)

type tour struct {
	*testing.T
	s          *h.Server
	group      string
	clusters   aks.ManagedClustersClient
	pools      aks.AgentPoolsClient
	operations aks.OperationsClient
	kube       h.Kube
}

// Tour sends the management requests through sender.
func Tour(t *testing.T, s *h.Server, sender *http.Client) {
	token := h.Must(adal.NewServicePrincipalToken(*h.Must(adal.NewOAuthConfig(s.Endpoint, s.Tenant)), s.ClientID, s.Secret,
		s.Endpoint+"/"))
	token.SetSender(s.Plain)
	base := aks.NewWithBaseURI(s.Endpoint, s.Subscription)
	base.Authorizer, base.Sender = autorest.NewBearerAuthorizer(token), sender
	r := &tour{T: t, s: s, group: s.Group(t).Name(),
		clusters: aks.ManagedClustersClient{BaseClient: base}, pools: aks.AgentPoolsClient{BaseClient: base},
		operations: aks.OperationsClient{BaseClient: base}}
	for _, step := range []func(){r.create, r.credentials, r.changePools, r.upgrade, r.resetProfiles, r.rotate, r.delete} {
		step()
	}
}

func (t *tour) wait(future azure.FutureAPI, err error) {
	t.Helper()
	h.Check(t, err)
	h.Check(t, future.WaitForCompletionRef(t.Context(), t.clusters.Client))
}

func (t *tour) put(cluster aks.ManagedCluster) aks.ManagedCluster {
	future, err := t.clusters.CreateOrUpdate(t.Context(), t.group, name, cluster)
	t.wait(future.FutureAPI, err)
	return h.Must(future.Result(t.clusters))
}

func (t *tour) get() aks.ManagedCluster { return h.Must(t.clusters.Get(t.Context(), t.group, name)) }

func (t *tour) connect(results aks.CredentialResults, err error) h.Kube {
	h.Check(t, err)
	return h.NewKube(t, *(*results.Kubeconfigs)[0].Value)
}

func (t *tour) create() {
	created := t.put(aks.ManagedCluster{Location: ptr.To("westeurope"), ManagedClusterProperties: &aks.ManagedClusterProperties{
		DNSPrefix: ptr.To("old"), KubernetesVersion: ptr.To("1.35.8"),
		ServicePrincipalProfile: &aks.ManagedClusterServicePrincipalProfile{ClientID: ptr.To(firstApp), Secret: ptr.To("first-secret")},
		AgentPoolProfiles: &[]aks.ManagedClusterAgentPoolProfile{
			{Name: ptr.To("first"), Count: ptr.To[int32](2), VMSize: aks.VMSizeTypesStandardDS2V2},
		},
	}})
	h.Equal(t, "the state", *created.ProvisioningState, "Succeeded")
	h.Equal(t, "the secret", created.ServicePrincipalProfile.Secret, nil)
	t.kube = t.connect(t.clusters.ListClusterAdminCredentials(t.Context(), t.group, name))
	t.kube.Deploy(t, h.Deployment("web", 2, "100m"))

	tags, err := t.clusters.UpdateTags(t.Context(), t.group, name, aks.TagsObject{Tags: map[string]*string{"team": ptr.To("a")}})
	t.wait(tags.FutureAPI, err)
	h.Equal(t, "the tag in the group's list", *h.Must(t.clusters.ListByResourceGroup(t.Context(), t.group)).Values()[0].Tags["team"], "a")
	listed := false
	for _, cluster := range h.Must(t.clusters.List(t.Context())).Values() {
		listed = listed || *cluster.ID == *created.ID
	}
	h.Equal(t, "the subscription's list has the cluster", listed, true)
	permissions := ""
	for _, operation := range *h.Must(t.operations.List(t.Context())).Value {
		permissions += *operation.Name + " "
	}
	h.Contains(t, permissions, "managedClusters/write ", "agentPools/delete ", "accessProfiles/listCredential/action ")
}

func (t *tour) credentials() {
	h.Check(t, t.connect(t.clusters.ListClusterUserCredentials(t.Context(), t.group, name)).ListPods())
	h.Check(t, h.NewKube(t, *h.Must(t.clusters.GetAccessProfile(t.Context(), t.group, name, "clusterAdmin")).KubeConfig).ListPods())

	monitor := t.connect(t.clusters.ListClusterMonitoringUserCredentials(t.Context(), t.group, name))
	for _, kube := range []h.Kube{monitor, monitor.WithToken(monitor.Config.BearerToken)} {
		h.Check(t, kube.ListPods())
		_, err := kube.CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
		h.Equal(t, "reading Secrets is forbidden", apierrors.IsForbidden(err), true)
		_, err = kube.CoreV1().ConfigMaps("default").Create(t.Context(),
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
		h.Equal(t, "writing is forbidden", apierrors.IsForbidden(err), true)
	}
}

func (t *tour) putPool(pool aks.AgentPool) {
	future, err := t.pools.CreateOrUpdate(t.Context(), t.group, name, "low", pool)
	t.wait(future.FutureAPI, err)
}

func (t *tour) changePools() {
	t.putPool(aks.AgentPool{ManagedClusterAgentPoolProfileProperties: &aks.ManagedClusterAgentPoolProfileProperties{
		Count: ptr.To[int32](1), VMSize: aks.VMSizeTypesStandardNC6, ScaleSetPriority: aks.Low,
	}})
	node := t.kube.Nodes(t, "low")[0]
	h.Equal(t, "the priority", node.Labels["kubernetes.azure.com/scalesetpriority"], "low")
	h.Equal(t, "the cores", node.Status.Capacity.Cpu().Value(), 6)
	pool := h.Must(t.pools.Get(t.Context(), t.group, name, "low"))
	pool.Count = ptr.To[int32](2)
	t.putPool(pool)
	h.Equal(t, "nodes after scaling", len(t.kube.Nodes(t, "low")), 2)
	h.Equal(t, "pools", len(h.Must(t.pools.List(t.Context(), t.group, name)).Values()), 2)
}

func (t *tour) upgrade() {
	upgrades := *h.Must(t.clusters.GetUpgradeProfile(t.Context(), t.group, name)).ControlPlaneProfile.Upgrades
	cluster := t.get()
	cluster.KubernetesVersion = upgrades[len(upgrades)-1].KubernetesVersion
	t.put(cluster)
	h.Equal(t, "the control plane", h.Must(t.kube.Discovery().ServerVersion()).GitVersion, "v1.36.5")
	h.Equal(t, "a pool that named its version", t.kube.Nodes(t, "low")[0].Status.NodeInfo.KubeletVersion, "v1.35.8")

	available := *h.Must(t.pools.GetAvailableAgentPoolVersions(t.Context(), t.group, name)).AgentPoolVersions
	h.Equal(t, "the newest for a pool", *available[len(available)-1].KubernetesVersion, "1.36.5")
	poolUpgrades := *h.Must(t.pools.GetUpgradeProfile(t.Context(), t.group, name, "low")).Upgrades
	pool := h.Must(t.pools.Get(t.Context(), t.group, name, "low"))
	pool.OrchestratorVersion = poolUpgrades[0].KubernetesVersion
	t.putPool(pool)
	h.Equal(t, "the upgraded pool", t.kube.Nodes(t, "low")[1].Status.NodeInfo.KubeletVersion, "v1.36.0")

	deletion, err := t.pools.Delete(t.Context(), t.group, name, "low")
	t.wait(deletion.FutureAPI, err)
	h.Equal(t, "nodes of the deleted pool", len(t.kube.Nodes(t, "low")), 0)
}

func (t *tour) resetProfiles() {
	principal, err := t.clusters.ResetServicePrincipalProfile(t.Context(), t.group, name,
		aks.ManagedClusterServicePrincipalProfile{ClientID: ptr.To(otherApp), Secret: ptr.To("second")})
	t.wait(principal.FutureAPI, err)
	h.Equal(t, "the stored principal", *t.get().ServicePrincipalProfile.ClientID, otherApp)
	h.Equal(t, "the nodes' principal", t.kube.Nodes(t, "first")[0].Labels["kubernetes.azure.com/kubelet-identity-client-id"], otherApp)

	signIn := func(app string) error { return t.kube.WithToken(h.Must(t.s.Token(app)).AccessToken).ListPods() }
	h.Equal(t, "a token is unknown without a profile", apierrors.IsUnauthorized(signIn(firstApp)), true)
	for _, apps := range [][2]string{{firstApp, otherApp}, {otherApp, firstApp}} {
		reset, err := t.clusters.ResetAADProfile(t.Context(), t.group, name,
			aks.ManagedClusterAADProfile{ClientAppID: ptr.To("client"), ServerAppID: &apps[0], ServerAppSecret: ptr.To("s")})
		t.wait(reset.FutureAPI, err)
		h.Equal(t, "the application's token is known, though without rights", apierrors.IsForbidden(signIn(apps[0])), true)
		h.Equal(t, "another's token is unknown", apierrors.IsUnauthorized(signIn(apps[1])), true)
	}
}

func (t *tour) rotate() {
	old := t.kube
	rotation, err := t.clusters.RotateClusterCertificates(t.Context(), t.group, name)
	t.wait(rotation.FutureAPI, err)
	t.kube = t.connect(t.clusters.ListClusterAdminCredentials(t.Context(), t.group, name))
	if old.ListPods() == nil {
		t.Error("the old kubeconfig still works")
	}
	h.Equal(t, "the old token is unknown", apierrors.IsUnauthorized(t.kube.WithToken(old.Config.BearerToken).ListPods()), true)
	t.kube.AwaitRollout(t, "web")
	t.kube.Deploy(t, h.Deployment("later", 1, "100m"))
}

func (t *tour) delete() {
	deletion, err := t.clusters.Delete(t.Context(), t.group, name)
	t.wait(deletion.FutureAPI, err)
	gone, _ := t.clusters.Get(t.Context(), t.group, name)
	h.Equal(t, "a GET of the deleted cluster", gone.StatusCode, http.StatusNotFound)
	if t.kube.ListPods() == nil {
		t.Error("the deleted cluster answers")
	}
}
