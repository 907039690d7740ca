package entra

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// checkAssertion accepts a cluster's service-account token that one of the identity's federated credentials names.
func (d *Directory) checkAssertion(view *resource.View, identity *resource.Record, assertion string) error {
	token, err := jwt.ParseSigned(assertion, []jose.SignatureAlgorithm{jose.ES256, jose.RS256})
	var claims jwt.Claims
	if err != nil || token.UnsafeClaimsWithoutVerification(&claims) != nil {
		return errors.New("AADSTS50027: the client assertion is not a JWT")
	}
	issuer := d.FindIssuer(view, claims.Issuer)
	if issuer == nil {
		return fmt.Errorf("AADSTS700211: %q is not the OIDC issuer of a cluster on this server", claims.Issuer)
	}
	if token.Claims(issuer.Keys, &claims) != nil {
		return errors.New("AADSTS700027: the client assertion was not signed by its issuer")
	}
	if claims.Expiry == nil || claims.ValidateWithLeeway(jwt.Expected{Time: time.Now()}, time.Minute) != nil {
		return errors.New("AADSTS700024: the client assertion has expired")
	}
	for _, record := range view.List(FederatedType, identity.ID) {
		p := record.Body.Object("properties")
		if slices.Contains(issuer.URLs, p.Text("issuer")) && p.Text("subject") == claims.Subject &&
			claims.Audience.Contains(p.Texts("audiences")[0]) {
			return nil
		}
	}
	return fmt.Errorf("AADSTS700213: no federated credential of the identity has the issuer %q, the subject %q and the audience %q",
		claims.Issuer, claims.Subject, claims.Audience)
}
