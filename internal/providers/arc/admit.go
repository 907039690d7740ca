package arc

import (
	"bytes"
	"crypto/x509"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

const (
	keyField        = "properties.agentPublicKeyCertificate"
	provisionedKind = "ProvisionedCluster"
)

var (
	identityNone = arm.NewRule("arc-identity-none", 400, "1002", arm.Reported, "A connected cluster's identity is not `SystemAssigned`.")
	keyMissing   = arm.NewRule("arc-key-missing", 400, "InvalidParameter", arm.Inferred,
		"A connected cluster has no `agentPublicKeyCertificate`.")
	keyInvalid = arm.NewRule("arc-key-invalid", 400, "InvalidParameter", arm.Inferred,
		"`agentPublicKeyCertificate` is not an RSA public key of 2,048 to 8,192 bits.")
)

// state is a cluster's private state.
type state struct {
	// Key is the agent's public key in PKCS #1, however the user encoded it.
	Key []byte `json:"key"`
	// Report is the latest that was recorded.
	Report tunnel.Report `json:"report,omitzero"`
}

func (s *Service) admit(w *resource.Write) error {
	body := w.New.Body
	if !body.Is("identity.type", "SystemAssigned") {
		return identityNone.Refuse("identity.type",
			"The identity's type is %q, but a connected cluster's must be SystemAssigned.", body.Text("identity.type"))
	}
	der, err := admitKey(w)
	if err != nil {
		return err
	}
	body.Default("identity.principalId", uuid.NewString())
	body.Set("identity.tenantId", s.Tenant)
	body.Default("properties.privateLinkState", "Disabled")
	body.Default("properties.azureHybridBenefit", "NotApplicable")
	if distribution := body.Text("properties.distribution"); distribution != "" {
		body.Set("properties.distribution", spellDistribution(distribution))
	}

	private := resource.PrivateOf[state](w.New)
	if w.Old == nil || !bytes.Equal(der, private.Key) {
		private.Key = der
		body.Set(statusField, connecting)
	}
	w.New.SetPrivate(private)
	if w.Old == nil {
		w.New.Holder = s.Repository.Self() // saves a write if the agent comes here
	}
	return nil
}

// admitKey returns the agent's key in PKCS #1. A provisioned cluster, which Azure would build on the owner's hardware,
// may have none yet.
func admitKey(w *resource.Write) ([]byte, error) {
	if w.New.Body.Text(keyField) == "" {
		if !w.New.Body.Is("kind", provisionedKind) {
			return nil, keyMissing.Refuse(keyField, "The field %s is required.", keyField)
		}
		return nil, nil
	}
	key, err := ParsePublicKey(w.New.Body.Text(keyField))
	if err != nil {
		return nil, keyInvalid.Refuse(keyField, "The agentPublicKeyCertificate cannot be used: %v.", err)
	}
	return x509.MarshalPKCS1PublicKey(key), nil
}

// spellDistribution changes the case of the names for which Azure has been seen to.
func spellDistribution(name string) string {
	for _, spelled := range []string{"AKS", "AKS_Management"} {
		if arm.Same(name, spelled) {
			return spelled
		}
	}
	return name
}

func standingNotices(_ *resource.View, cluster *resource.Record) (notices []notice.Notice) {
	if len(resource.Peek[state](cluster).Key) == 0 {
		notices = append(notices, notice.Notice{
			Kind: notice.OnlyStored, Subject: provisionedKind,
			Message: "No cluster is provisioned behind this resource. To use it, connect one with `aksle connect --replace-key`.",
		})
	}
	if cluster.Body.Bool("properties.aadProfile.enableAzureRBAC") {
		notices = append(notices, notice.Notice{
			Kind: notice.NotEnforced, Subject: "aadProfile",
			Message: "Azure's roles give no rights inside a connected cluster here. Bind callers with the cluster's own RBAC.",
		})
	}
	return notices
}
