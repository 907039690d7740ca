package e2e

import (
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	h "github.com/aksle-dev/aksle/test/harness"
)

func TestEnvPointsAzapiAtTheServer(t *testing.T) {
	t.Parallel()
	s := shared(t)
	env := h.JSON("%s", s.Aksle(t, "env", "--format", "json", "--data-dir", s.Dir))
	// It signs in as azapi does, from nothing but the variables that this reads.
	config := cloud.Configuration{ActiveDirectoryAuthorityHost: env.Text("ARM_ACTIVE_DIRECTORY_AUTHORITY_HOST")}
	h.Contains(t, config.ActiveDirectoryAuthorityHost, s.Endpoint)
	credential := h.Must(azidentity.NewClientSecretCredential(env.Text("ARM_TENANT_ID"), env.Text("ARM_CLIENT_ID"),
		env.Text("ARM_CLIENT_SECRET"),
		&azidentity.ClientSecretCredentialOptions{
			ClientOptions:            azcore.ClientOptions{Cloud: config, Transport: s.Plain},
			DisableInstanceDiscovery: env.Is("ARM_DISABLE_INSTANCE_DISCOVERY", "true"),
		}))
	scopes := []string{env.Text("ARM_RESOURCE_MANAGER_AUDIENCE") + "/.default"}
	token := h.Must(credential.GetToken(t.Context(), policy.TokenRequestOptions{Scopes: scopes}))
	response, _ := raw(t, s, http.MethodGet, "/subscriptions?api-version=2022-12-01", token.Token, "")
	h.Equal(t, "the endpoint, and the token's answer there",
		[]any{env["ARM_RESOURCE_MANAGER_ENDPOINT"], response.StatusCode}, []any{s.Endpoint, 200})
}
