package managedidentity

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/entra"
)

const maxFederated = 20

var (
	federatedIncomplete = arm.NewRule("federated-incomplete", 400, "BadRequest", arm.Inferred,
		"A federated credential lacks an issuer, a subject, or exactly one audience.")
	federatedLimit = arm.NewRule("federated-limit", 400, "BadRequest", arm.Inferred,
		"An identity has more than 20 federated credentials.")
	federatedTwice = arm.NewRule("federated-duplicate", 409, "Conflict", arm.Inferred,
		"Two federated credentials of an identity have the same issuer and subject.")
)

func federatedCredentials() *resource.Type {
	return &resource.Type{Name: entra.FederatedType, Versions: identityVersions, Stateless: true, Admit: admitFederated}
}

func admitFederated(w *resource.Write) error {
	p := w.New.Body.Ensure("properties")
	if p.Text("issuer") == "" || p.Text("subject") == "" || len(p.Texts("audiences")) != 1 {
		return federatedIncomplete.Refuse("", "A federated credential needs an issuer, a subject and exactly one audience.").At("properties")
	}
	siblings := w.Tx.List(entra.FederatedType, w.ID.Parent())
	if len(siblings) > maxFederated {
		return federatedLimit.Refuse("", "An identity may have %d federated credentials.", maxFederated)
	}
	for _, other := range siblings {
		if o := other.Body.Object("properties"); other != w.New && o.Text("issuer") == p.Text("issuer") &&
			o.Text("subject") == p.Text("subject") {
			return federatedTwice.Refuse("", "The federated credential %q already has this issuer and subject.", other.ID.Name())
		}
	}
	return nil
}
