// Package managedidentity is Microsoft.ManagedIdentity: user-assigned identities and their federated credentials.
package managedidentity

import (
	"regexp"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/entra"
)

var nameInvalid = arm.NewRule("identity-name", 400, "InvalidParameter", arm.Inferred,
	"An identity's name is not up to 128 letters, digits, hyphens and underscores.")

var (
	identityVersions = []string{"2023-01-31", "2024-11-30"}
	identityName     = regexp.MustCompile(`^[A-Za-z0-9][-_A-Za-z0-9]{0,127}$`)
)

// Provider declares the types.
func Provider(directory *entra.Directory) resource.Provider {
	return resource.Provider{
		Namespace: arm.Namespace(entra.IdentityType), Types: []*resource.Type{identities(directory), federatedCredentials()},
	}
}

func identities(directory *entra.Directory) *resource.Type {
	return &resource.Type{
		Name: entra.IdentityType, Versions: identityVersions, Tracked: true, Stateless: true, Patch: resource.PatchAll,
		Admit: func(w *resource.Write) error {
			if !identityName.MatchString(w.ID.Name()) {
				return nameInvalid.Refuse("name",
					"The identity's name %q must be up to 128 letters, digits, hyphens and underscores, starting with a letter or "+
						"digit.", w.ID.Name())
			}
			directory.GiveIDs(w)
			return nil
		},
	}
}
