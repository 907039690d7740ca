package binding

import (
	"net/http"
	"regexp"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/entra"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
	"github.com/aksle-dev/aksle/internal/providers/aks/present"
)

const (
	identityType = model.ClusterType + "/identityBindings"
	identityPath = "managedIdentity.resourceId"
	identityPage = "aks:identity-bindings-concepts"
)

var (
	identityName = arm.NewRule("identity-binding-name", 400, "InvalidParameter", arm.Inferred,
		"An identity binding's name is not small letters, digits and hyphens, starting with a letter.").From(identityPage)
	identityMissing = arm.NewRule("identity-binding-identity", 400, "InvalidParameter", arm.Inferred,
		"An identity binding's identity does not exist.").From(identityPage)
	vnetIntegration = arm.NewRule("identity-binding-vnet-integration", 400, "BadRequest", arm.Inferred,
		"An identity binding in a cluster with API server VNet integration.").From(identityPage)

	identityNamePattern = regexp.MustCompile(`^[a-z][-a-z0-9]{0,62}$`)
)

// Identities declares the bindings through which many clusters share one federated credential of an identity.
func Identities() *resource.Type {
	return &resource.Type{
		Name: identityType, Fields: &schema.Fields{Table: identityType}, Pace: resource.Polled, DeleteStatus: http.StatusAccepted,
		ETagAt: "eTag", Admit: admitIdentity, Missing: missing, Present: present.Child,
		Links: []resource.Link{
			{Path: "properties." + identityPath, Type: entra.IdentityType, Permission: "federatedIdentityCredentials/write"},
		},
		Support: map[string]string{
			"managedIdentity": "Acted on: the identity gets the federated credential that all its bindings share.",
			"oidcIssuer":      "Filled in; the name leads nowhere.", "provisioningState": "Reported.",
		},
		Notices: func(*resource.View, *resource.Record) []notice.Notice {
			return []notice.Notice{{Kind: notice.Skipped, Subject: "identityBindings",
				Message: "No proxy exchanges pods' tokens for this binding. To sign in from a pod, give the identity a federated credential " +
					"for the cluster's own issuer."}}
		},
	}
}

func admitIdentity(w *resource.Write) error {
	p, cluster := w.New.Body.Ensure("properties"), model.Properties(w.Tx.Get(w.ID.Parent()))
	identity := w.Tx.Get(arm.CleanID(p.Text(identityPath)))
	switch {
	case w.Old == nil && !identityNamePattern.MatchString(w.ID.Name()):
		return identityName.Refuse("name", "The name %q must be up to 63 small letters, digits and hyphens, from a letter on.", w.ID.Name())
	case !identity.Is(entra.IdentityType):
		return identityMissing.Refuse(identityPath, "There is no user-assigned identity %q.", p.Text(identityPath))
	case cluster.Bool("apiServerAccessProfile.enableVnetIntegration"):
		return vnetIntegration.Refuse("", "A cluster with API server VNet integration cannot have identity bindings.")
	}
	ids := model.Properties(identity)
	issuer := "https://ib.oic.aksle.localhost/" + ids.Text("tenantId") + "/" + ids.Text("clientId")
	p.Set("oidcIssuer.oidcIssuerUrl", issuer)
	p.Set("managedIdentity", arm.Doc{
		"resourceId": p.Text(identityPath), "objectId": ids["principalId"], "clientId": ids["clientId"], "tenantId": ids["tenantId"],
	})
	// As on Azure, the credential outlasts the last binding.
	_, err := w.Ensure(identity.ID.Child("federatedIdentityCredentials/aks-identity-binding"),
		"2024-11-30", arm.Doc{"properties": arm.Doc{
			"issuer": issuer, "subject": "aks-identity-binding", "audiences": []string{"api://AzureADTokenExchange"},
		}})
	return err
}
