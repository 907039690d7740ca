// Package tenancy holds the tenant and its subscription: sign-in, principals, managed identities,
// roles, resource groups and provider registrations.
package tenancy

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/entra/identity"
	"github.com/aksle-dev/aksle/internal/pki"
)

const settingsID = arm.ID("/settings")

// Settings are made at the first start. All replicas share them, and a backup holds them.
type Settings struct {
	Tenant       string `json:"tenant"`
	Subscription string `json:"subscription"`
	SigningKey   string `json:"signingKey"`
	// FirstClient is the Owner's client id. Its secret is kept so that every replica can give it to its operator.
	FirstClient string `json:"firstClient"`
	FirstSecret string `json:"firstSecret"`
	// LoopbackCA signs the API's certificate unless the operator has one, and ReplicaCA those of replicas.
	LoopbackCA pki.Pair `json:"loopbackCa"`
	ReplicaCA  pki.Pair `json:"replicaCa"`
}

func newSettings() (Settings, error) {
	s := Settings{Tenant: uuid.NewString(), Subscription: uuid.NewString(), FirstClient: uuid.NewString(), FirstSecret: newSecret()}
	var errs [3]error
	_, s.SigningKey, errs[0] = pki.NewKey()
	s.LoopbackCA, errs[1] = pki.NewLoopbackAuthority("Aksle " + s.Tenant[:8])
	s.ReplicaCA, errs[2] = pki.NewAuthority("Aksle replicas")
	return s, errors.Join(errs[:]...)
}

// Directory knows the principals and what they may do.
type Directory struct {
	Settings
	// Endpoint is the server's base URL.
	Endpoint string
	// IssuerKeys returns the keys of one of our clusters' OIDC issuers, or nil.
	IssuerKeys func(view *resource.View, issuer string) *jose.JSONWebKeySet
	// Catalog is every provider, set once all are declared.
	Catalog *resource.Catalog

	repository    *resource.Repository
	issuer        *identity.Issuer
	failedSignIns *api.Limiter
}

// Open reads the tenant's settings. In an empty store it first makes them, and the first client.
func Open(ctx context.Context, repository *resource.Repository) (*Directory, error) {
	d := &Directory{repository: repository, failedSignIns: api.NewLimiter(1, 30)}
	err := repository.Update(ctx, func(tx *resource.Tx) (err error) {
		if record := tx.Get(settingsID); record != nil {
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
	objectID := uuid.NewString()
	client := resource.NewRecord(d.scope().Child("providers", principalType, "owner"), principalType,
		arm.Doc{"properties": arm.Doc{"clientId": d.FirstClient, "principalId": objectID, "tenantId": d.Tenant}})
	client.SetPrivate(newCredential(d.FirstSecret))
	tx.Put(client)
	tx.Put(resource.NewRecord(d.firstAssignmentID(), assignmentType, arm.Doc{"properties": arm.Doc{
		"roleDefinitionId": string(d.definitionID(ownerRole)), "principalId": objectID,
		"principalType": "ServicePrincipal", "scope": string(d.scope()),
	}}))
}

// Providers declares the tenancy's types and routes.
func (d *Directory) Providers() []resource.Provider {
	return []resource.Provider{
		{Namespace: "Microsoft.Resources", Types: []*resource.Type{d.groups()}, Routes: d.subscriptionRoutes()},
		{Namespace: "Microsoft.Authorization", Types: []*resource.Type{d.definitions(), d.assignments()}, Routes: d.roleRoutes(), Open: true},
		{Namespace: "Microsoft.ManagedIdentity", Types: []*resource.Type{d.identities(), federatedCredentials()}},
		{Namespace: "Aksle.Directory", Types: []*resource.Type{d.principals()}, Routes: []resource.Action{activityRoute(d)}},
	}
}

// client returns the principal or managed identity with a client id, or nil.
func client(view *resource.View, clientID string) *resource.Record {
	type indexKey string
	for _, resourceType := range []string{principalType, identityType} {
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
		err = arm.Errorf(http.StatusUnauthorized, "ExpiredAuthenticationToken", "The token has expired. Sign in again.")
	}
	return caller, err
}
