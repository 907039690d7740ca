// Package authorization is Microsoft.Authorization: roles, their assignments, what they allow, and locks.
package authorization

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/entra"
)

const (
	definitionType = "Microsoft.Authorization/roleDefinitions"
	assignmentType = "Microsoft.Authorization/roleAssignments"
)

var roleVersions = []string{"2022-04-01"}

// Roles decides what the principals of a directory may do.
type Roles struct{ Directory *entra.Directory }

// Provider declares the types.
func (r *Roles) Provider() resource.Provider {
	return resource.Provider{
		Namespace: arm.Namespace(definitionType), Types: []*resource.Type{r.definitions(), r.assignments(), r.permissions(), locks()},
		Routes: r.roleRoutes(), Open: true,
	}
}

func (r *Roles) scope() arm.ID { return arm.ID("/subscriptions/" + r.Directory.Subscription) }

func (r *Roles) firstAssignmentID() arm.ID {
	return r.scope().Child("providers", assignmentType, r.Directory.FirstClient)
}

// AssignFirstOwner makes the first client an Owner, unless it is. Nobody could do that through a request.
func (r *Roles) AssignFirstOwner(tx *resource.Tx) error {
	if !tx.Get(r.firstAssignmentID()).Is(assignmentType) {
		tx.Put(resource.NewRecord(r.firstAssignmentID(), assignmentType, arm.Doc{"properties": arm.Doc{
			"roleDefinitionId": string(r.definitionID(ownerRole)), "principalId": r.Directory.FirstCaller().ObjectID,
			"principalType": "ServicePrincipal", "scope": string(r.scope()),
		}}))
	}
	return nil
}

func presentTimes(record *resource.Record, _ string, response arm.Doc) {
	if record.Created.By != "" {
		response.Set("properties.createdOn", record.Created.At)
		response.Set("properties.updatedOn", record.Modified.At)
	}
}
