package tenancy

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const (
	identityType  = "Microsoft.ManagedIdentity/userAssignedIdentities"
	federatedType = identityType + "/federatedIdentityCredentials"
	maxFederated  = 20
)

var (
	identityVersions = []string{"2023-01-31", "2024-11-30"}
	identityName     = regexp.MustCompile(`^[A-Za-z0-9][-_A-Za-z0-9]{0,127}$`)
)

func (d *Directory) identities() *resource.Type {
	return &resource.Type{
		Name: identityType, Versions: identityVersions, Tracked: true, Stateless: true, Patch: resource.PatchAll,
		Admit: func(w *resource.Write) error {
			if !identityName.MatchString(w.ID.Name()) {
				return arm.Invalid("name", "The identity's name %q must be up to 128 letters, digits, hyphens and underscores, starting with a letter or digit.", w.ID.Name())
			}
			d.giveIDs(w)
			return nil
		},
	}
}

func federatedCredentials() *resource.Type {
	return &resource.Type{Name: federatedType, Versions: identityVersions, Stateless: true, Admit: admitFederated}
}

func admitFederated(w *resource.Write) error {
	p := w.New.Body.Ensure("properties")
	if p.Text("issuer") == "" || p.Text("subject") == "" || len(p.Texts("audiences")) != 1 {
		return arm.Errorf(http.StatusBadRequest, "BadRequest", "A federated credential needs an issuer, a subject and exactly one audience.").At("properties")
	}
	siblings := w.Tx.List(federatedType, w.ID.Parent())
	if len(siblings) > maxFederated {
		return arm.Errorf(http.StatusBadRequest, "BadRequest", "An identity may have %d federated credentials.", maxFederated)
	}
	for _, other := range siblings {
		if o := other.Body.Object("properties"); other != w.New && o.Text("issuer") == p.Text("issuer") && o.Text("subject") == p.Text("subject") {
			return arm.Errorf(http.StatusConflict, "Conflict", "The federated credential %q already has this issuer and subject.", other.ID.Name())
		}
	}
	return nil
}

// checkAssertion accepts a cluster's service-account token that one of the identity's federated credentials names.
func (d *Directory) checkAssertion(view *resource.View, identity *resource.Record, assertion string) error {
	token, err := jwt.ParseSigned(assertion, []jose.SignatureAlgorithm{jose.ES256, jose.RS256})
	var claims jwt.Claims
	if err != nil || token.UnsafeClaimsWithoutVerification(&claims) != nil {
		return errors.New("AADSTS50027: the client assertion is not a JWT")
	}
	keys := d.IssuerKeys(view, claims.Issuer)
	if keys == nil {
		return fmt.Errorf("AADSTS700211: %q is not the OIDC issuer of a cluster on this server", claims.Issuer)
	}
	if token.Claims(keys, &claims) != nil {
		return errors.New("AADSTS700027: the client assertion was not signed by its issuer")
	}
	if claims.Expiry == nil || claims.ValidateWithLeeway(jwt.Expected{Time: time.Now()}, time.Minute) != nil {
		return errors.New("AADSTS700024: the client assertion has expired")
	}
	for _, record := range view.List(federatedType, identity.ID) {
		p := record.Body.Object("properties")
		if p.Text("issuer") == claims.Issuer && p.Text("subject") == claims.Subject && claims.Audience.Contains(p.Texts("audiences")[0]) {
			return nil
		}
	}
	return fmt.Errorf("AADSTS700213: no federated credential of the identity has the issuer %q, the subject %q and the audience %q",
		claims.Issuer, claims.Subject, claims.Audience)
}
