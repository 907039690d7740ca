package e2e

import (
	"bytes"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v8"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/aksle-dev/aksle/internal/nodes"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestCurrentSDKFromTokenToRollout(t *testing.T) {
	t.Parallel()
	s, ctx := shared(t), t.Context()
	group := s.Group(t).Name()
	credential, options := s.SDK(t)
	factory := h.Must(armcontainerservice.NewClientFactory(s.Subscription, credential, options))
	clusters, pools := factory.NewManagedClustersClient(), factory.NewAgentPoolsClient()

	// azurerm drops the certificate of a kubeconfig that holds the letters "exec".
	created := h.Must(h.Must(clusters.BeginCreateOrUpdate(ctx, group, "executor", armcontainerservice.ManagedCluster{
		Location: to.Ptr("West Europe"),
		Identity: &armcontainerservice.ManagedClusterIdentity{Type: to.Ptr(armcontainerservice.ResourceIdentityTypeSystemAssigned)},
		Properties: &armcontainerservice.ManagedClusterProperties{
			DNSPrefix: to.Ptr("sdk"), KubernetesVersion: to.Ptr("1.37"),
			AgentPoolProfiles: []*armcontainerservice.ManagedClusterAgentPoolProfile{{
				Name: to.Ptr("system"), Count: to.Ptr[int32](2), VMSize: to.Ptr("Standard_D2s_v3"),
				Mode: to.Ptr(armcontainerservice.AgentPoolModeSystem),
			}},
		},
	}, nil)).PollUntilDone(ctx, nil))
	h.Equal(t, "the cluster", []string{*created.Properties.ProvisioningState, *created.Location,
		*created.Properties.KubernetesVersion, *created.Properties.CurrentKubernetesVersion},
		[]string{"Succeeded", "westeurope", "1.37", "1.37.2"})

	kubeconfig := h.Must(clusters.ListClusterUserCredentials(ctx, group, "executor", nil)).Kubeconfigs[0].Value
	if bytes.Contains(kubeconfig, []byte("exec")) {
		t.Errorf("the kubeconfig holds the letters exec:\n%s", kubeconfig)
	}
	h.Equal(t, "the context", h.Must(clientcmd.Load(kubeconfig)).CurrentContext, "executor")
	kube := h.NewKube(t, kubeconfig)
	h.Equal(t, "the API server's version", h.Must(kube.Discovery().ServerVersion()).GitVersion, "v1.37.2")
	ready := 0
	for _, node := range kube.Nodes(t, "") {
		if nodes.IsReady(&node) {
			ready++
		}
	}
	h.Equal(t, "nodes ready when the create ends", ready, 2)
	kube.Deploy(t, h.Deployment("web", 3, "100m"))

	h.Must(h.Must(pools.BeginCreateOrUpdate(ctx, group, "executor", "work", armcontainerservice.AgentPool{
		Properties: &armcontainerservice.ManagedClusterAgentPoolProfileProperties{
			Count: to.Ptr[int32](1), VMSize: to.Ptr("Standard_D4s_v5"),
		},
	}, nil)).PollUntilDone(ctx, nil))
	h.Equal(t, "nodes of the new pool", len(kube.Nodes(t, "work")), 1)
	h.Must(h.Must(pools.BeginDelete(ctx, group, "executor", "work", nil)).PollUntilDone(ctx, nil))
	h.Equal(t, "nodes of the deleted pool", len(kube.Nodes(t, "work")), 0)

	tagged := h.Must(h.Must(clusters.BeginUpdateTags(ctx, group,
		"executor", armcontainerservice.TagsObject{Tags: map[string]*string{"team": to.Ptr("a")}}, nil)).PollUntilDone(ctx, nil))
	h.Equal(t, "the tag", *tagged.Tags["team"], "a")
	h.Must(h.Must(clusters.BeginDelete(ctx, group, "executor", nil)).PollUntilDone(ctx, nil))
	h.Equal(t, "clusters left", len(h.Must(clusters.NewListByResourceGroupPager(group, nil).NextPage(ctx)).Value), 0)
	if kube.ListPods() == nil {
		t.Error("the deleted cluster still answers")
	}
}
