// Package entra is the tenant's directory: sign-in, tokens and principals.
package entra

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/domain"
	"github.com/aksle-dev/aksle/internal/entra/identity"
)

// The types whose resources can sign in, or say how. Microsoft.ManagedIdentity declares them.
const (
	IdentityType  = "Microsoft.ManagedIdentity/userAssignedIdentities"
	FederatedType = IdentityType + "/federatedIdentityCredentials"
)

var tokenExpired = arm.NewRule("token-expired", 401, "ExpiredAuthenticationToken", arm.Reported, "The token has expired.")

// Issuer is one of our clusters' OIDC issuers.
type Issuer struct {
	Keys *jose.JSONWebKeySet
	// URLs are the one that it has, and those that it had at the server's earlier addresses.
	URLs []string
}

// Directory knows the principals.
type Directory struct {
	// Settings are as they were at the start. Only FirstSecret can change.
	Settings
	// Endpoint is the server's base URL.
	Endpoint string
	// Domain holds the hosts of vaults, accounts and registries.
	Domain domain.Domain
	// FindIssuer returns the issuer that has or had a URL, or nil.
	FindIssuer func(view *resource.View, url string) *Issuer

	repository    *resource.Repository
	issuer        *identity.Issuer
	failedSignIns *api.Limiter
}

// Open reads the tenant's settings. In an empty store it first makes them, and the first client.
func Open(ctx context.Context, repository *resource.Repository) (*Directory, error) {
	d := &Directory{Domain: domain.Local, repository: repository, failedSignIns: api.NewLimiter(1, 30)}
	err := repository.Update(ctx, func(tx *resource.Tx) (err error) {
		if record := tx.Get(settingsID); record != nil {
			if record.Is(resource.UnreadableType) {
				return errors.New("the tenant's stored keys are damaged, so nobody could sign in: restore a backup")
			}
			d.Settings = *resource.Peek[Settings](record)
			return nil
		}
		d.Settings, err = newSettings()
		record := &resource.Record{ID: settingsID, Type: "settings"}
		record.SetPrivate(d.Settings)
		tx.Put(record)
		d.addFirstClient(tx)
		return err
	})
	if err == nil {
		d.issuer, err = identity.NewIssuer(d.Tenant, d.SigningKey)
	}
	return d, err
}

// PrincipalID is where the principal of a name is stored.
func (d *Directory) PrincipalID(name string) arm.ID {
	return arm.ID("/subscriptions").Child(d.Subscription, "providers", PrincipalType, name)
}

// Derive returns a key for a purpose, which is the same on all replicas and which only they know.
func (d *Directory) Derive(purpose ...string) []byte {
	mac := hmac.New(sha256.New, []byte(d.SigningKey))
	_, _ = fmt.Fprintf(mac, "%q", purpose) // a hash takes all
	return mac.Sum(nil)
}

func (d *Directory) addFirstClient(tx *resource.Tx) {
	first := resource.NewRecord(d.PrincipalID("owner"), PrincipalType,
		arm.Doc{"properties": arm.Doc{"clientId": d.FirstClient, "principalId": uuid.NewString(), "tenantId": d.Tenant}})
	first.SetPrivate(NewCredential(d.FirstSecret))
	tx.Put(first)
}

// FirstCaller is the first client, which is always an Owner.
func (d *Directory) FirstCaller() resource.Caller {
	view := d.repository.Current()
	return callerOf(view, client(view, d.FirstClient))
}

// Provider declares Aksle's own types, for what ARM does not manage.
func (d *Directory) Provider() resource.Provider {
	return resource.Provider{Namespace: arm.Namespace(PrincipalType), Types: []*resource.Type{d.principals()}}
}

var clientTypes = []string{PrincipalType, IdentityType}

func init() {
	for _, name := range clientTypes {
		resource.IndexBy(name, func(record *resource.Record) string { return record.Body.Text("properties.clientId") })
	}
}

// client returns the principal or managed identity with a client id, or nil.
func client(view *resource.View, clientID string) *resource.Record {
	for _, name := range clientTypes {
		for record := range view.Keyed(name, clientID, "") {
			if clientID != "" && arm.Same(record.Body.Text("properties.clientId"), clientID) {
				return record
			}
		}
	}
	return nil
}

func callerOf(view *resource.View, client *resource.Record) resource.Caller {
	p := client.Body.Object("properties")
	return resource.Caller{
		ObjectID: p.Text("principalId"), AppID: p.Text("clientId"), Name: client.ID.Name(),
		Groups: GroupsOf(view, p.Text("principalId"), p.Texts("groups")),
	}
}

// Authenticate returns whom a token for the audience stands for. A deleted client's tokens are worthless at once.
func (d *Directory) Authenticate(view *resource.View, token, audience string) (resource.Caller, error) {
	claims, err := d.issuer.Verify(token, audience, time.Now())
	if err != nil {
		return resource.Caller{}, err
	}
	type appID string
	caller := resource.Memo(view, appID(claims.AppID), func() resource.Caller {
		caller, _ := Client(view, claims.AppID)
		return caller
	})
	if caller.AppID == "" || caller.ObjectID != claims.ObjectID {
		return resource.Caller{}, errors.New("the token's client has been deleted or disabled")
	}
	return caller, nil
}

// Caller is Authenticate for the management API.
func (d *Directory) Caller(view *resource.View, token string) (resource.Caller, error) {
	caller, err := d.Authenticate(view, token, identity.Management)
	if errors.Is(err, identity.ErrExpired) {
		err = tokenExpired.Refuse("", "The token has expired. Sign in again.")
	}
	return caller, err
}
