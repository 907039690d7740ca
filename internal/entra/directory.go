// Package entra is the tenant's directory: sign-in, tokens and principals.
package entra

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/resource"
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
	// FindIssuer returns the issuer that has or had a URL, or nil.
	FindIssuer func(view *resource.View, url string) *Issuer

	repository    *resource.Repository
	issuer        *identity.Issuer
	failedSignIns *api.Limiter
}

// Open reads the tenant's settings. In an empty store it first makes them, and the first client.
func Open(ctx context.Context, repository *resource.Repository) (*Directory, error) {
	d := &Directory{repository: repository, failedSignIns: api.NewLimiter(1, 30)}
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

func (d *Directory) scope() arm.ID { return arm.ID("/subscriptions/" + d.Subscription) }

func (d *Directory) addFirstClient(tx *resource.Tx) {
	first := resource.NewRecord(d.scope().Child("providers", principalType, "owner"), principalType,
		arm.Doc{"properties": arm.Doc{"clientId": d.FirstClient, "principalId": uuid.NewString(), "tenantId": d.Tenant}})
	first.SetPrivate(newCredential(d.FirstSecret))
	tx.Put(first)
}

// FirstCaller is the first client, which is always an Owner.
func (d *Directory) FirstCaller() resource.Caller {
	return callerOf(client(d.repository.Current(), d.FirstClient))
}

// Provider declares Aksle's own types, for what ARM does not manage.
func (d *Directory) Provider() resource.Provider {
	return resource.Provider{Namespace: arm.Namespace(principalType), Types: []*resource.Type{d.principals()}}
}

// client returns the principal or managed identity with a client id, or nil.
func client(view *resource.View, clientID string) *resource.Record {
	type indexKey string
	for _, resourceType := range []string{principalType, IdentityType} {
		index := resource.Memo(view, indexKey(resourceType), func() map[string]*resource.Record {
			byClientID := map[string]*resource.Record{}
			for _, record := range view.List(resourceType, "") {
				byClientID[record.Body.Text("properties.clientId")] = record
			}
			return byClientID
		})
		if record := index[strings.ToLower(clientID)]; record != nil {
			return record
		}
	}
	return nil
}

func callerOf(client *resource.Record) resource.Caller {
	return resource.Caller{
		ObjectID: client.Body.Text("properties.principalId"), AppID: client.Body.Text("properties.clientId"),
		Name: client.ID.Name(), Groups: client.Body.Texts("properties.groups"),
	}
}

// Authenticate returns whom a token for the audience stands for. A deleted client's tokens are worthless at once.
func (d *Directory) Authenticate(view *resource.View, token, audience string) (resource.Caller, error) {
	claims, err := d.issuer.Verify(token, audience, time.Now())
	if err != nil {
		return resource.Caller{}, err
	}
	record := client(view, claims.AppID)
	if record == nil {
		return resource.Caller{}, errors.New("the token's client has been deleted")
	}
	return callerOf(record), nil
}

// Caller is Authenticate for the management API.
func (d *Directory) Caller(view *resource.View, token string) (resource.Caller, error) {
	caller, err := d.Authenticate(view, token, identity.Management)
	if errors.Is(err, identity.ErrExpired) {
		err = tokenExpired.Refuse("", "The token has expired. Sign in again.")
	}
	return caller, err
}
