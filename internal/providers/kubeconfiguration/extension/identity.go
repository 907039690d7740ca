package extension

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

const (
	identityType    = "Microsoft.ManagedIdentity/userAssignedIdentities"
	identityVersion = "2024-11-30"
	aksIdentity     = "properties.aksAssignedIdentity"
)

// admitIdentity gives an extension its principal: in identity on Arc, and in aksAssignedIdentity on AKS.
func (s *Service) admitIdentity(w *resource.Write) error {
	body, cluster := w.New.Body, w.Tx.Get(w.ID.Parent())
	// Derived from the record, the principal is the same after every update.
	principal := uuid.NewSHA1(uuid.NameSpaceOID, []byte(w.New.UID)).String()
	if cluster.Is(oncluster.ConnectedClusterType) {
		body.Delete(aksIdentity)
		if body.Has("identity.type") {
			body.Set("identity.principalId", principal)
			body.Set("identity.tenantId", s.Tenant)
		}
		return nil
	}
	body.Delete("identity")
	assigned := body.Ensure(aksIdentity)
	if old := w.OldBody().Object(aksIdentity); !assigned.Has("type") && old.Has("type") {
		body.Set(aksIdentity, old)
		assigned = body.Object(aksIdentity)
	}
	assigned["principalId"], assigned["tenantId"] = principal, s.Tenant
	if !assigned.Has("type") || assigned.Is("type", "SystemAssigned") {
		assigned.Delete("resourceId", "clientId", "objectId")
		return nil
	}
	identity, err := userAssigned(w, cluster, assigned.Text("resourceId"))
	if err != nil {
		return err
	}
	assigned["resourceId"], assigned["clientId"] = string(identity.ID), identity.Body.Text("properties.clientId")
	assigned["principalId"], assigned["objectId"] = identity.Body.Text("properties.principalId"), identity.Body.Text("properties.principalId")
	return nil
}

// userAssigned finds the identity that the extension names, or makes one in the cluster's node group.
func userAssigned(w *resource.Write, cluster *resource.Record, named string) (*resource.Record, error) {
	nodeGroup := arm.GroupID(w.ID.Subscription(), cluster.Body.Text("properties.nodeResourceGroup"))
	own := nodeGroup.Child("providers", identityType, "ext-"+w.New.UID)
	id := arm.CleanID(cmp.Or(named, string(own)))
	identity := w.Tx.Get(id)
	switch {
	case id.Is(own) && identity == nil && w.Tx.Get(nodeGroup) != nil:
		resource.EditPrivate(w.New, func(s *state) { s.OwnIdentity = own })
		return w.Ensure(own, identityVersion, arm.Doc{"location": cluster.Body.Text("location")})
	case !identity.Is(identityType):
		return nil, oncluster.Invalid.Refuse(aksIdentity+".resourceId", "There is no user-assigned identity %s.", id)
	}
	return identity, nil
}
