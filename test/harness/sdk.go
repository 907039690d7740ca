package harness

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// SDK returns what the Azure SDK for Go needs to call the server as this principal.
func (a API) SDK(t testing.TB) (azcore.TokenCredential, *azarm.ClientOptions) {
	t.Helper()
	options := azcore.ClientOptions{Transport: a.Plain, Cloud: cloud.Configuration{
		ActiveDirectoryAuthorityHost: a.Endpoint + "/",
		Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: a.Endpoint, Audience: a.Endpoint},
		},
	}}
	credential, err := azidentity.NewClientSecretCredential(a.Tenant, a.ClientID, a.Secret,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	Check(t, err)
	return credential, &azarm.ClientOptions{ClientOptions: options}
}
