package admit

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var entraSignIn = change.Feature{
	Defaults: defaultEntra,
	Rules:    []change.ClusterRule{checkEntra},
	Support: map[string]string{
		"aadProfile": "Acted on: the API server accepts Aksle's tokens; admin groups and Azure RBAC decide. " +
			"`tenantID` is only stored.",
		"disableLocalAccounts":    "Acted on: local credentials stop working, issued ones too.",
		"enableRBAC":              "Acted on: when false, every authenticated caller may do everything.",
		"enablePodSecurityPolicy": "Acted on: Pod Security's baseline level is enforced outside system namespaces.",
	},
}

var (
	localNeedsAAD = arm.NewRule("local-accounts-need-aad", 400, "BadRequest", arm.Inferred,
		"Local accounts are disabled without Entra sign-in.")
	aadNeedsRBAC = arm.NewRule("aad-needs-rbac", 400, "RBACNotEnabledForAAD", arm.Inferred, "Entra sign-in with `enableRBAC` false.")
	aadGroupID   = arm.NewRule("aad-group-id", 400, "InvalidAdminGroupObjectID", arm.Inferred, "An admin group's id is not a GUID.")
)

var (
	aadIncomplete = arm.NewRule("aad-incomplete", 400, "InvalidParameter", arm.Inferred,
		"An `aadProfile` is neither managed nor has both of its applications.")
	resetManaged = arm.NewRule("reset-managed-aad", 400, "BadRequest", arm.Inferred,
		"The Entra applications of a cluster with managed sign-in are reset.")
)

func defaultEntra(c *change.Cluster) {
	c.New.Default("enableRBAC", true)
	if c.Old.Has("aadProfile") && !c.New.Has("aadProfile.serverAppID") && !c.New.Bool("aadProfile.managed") {
		c.New.Set("aadProfile", c.Old.Get("aadProfile")) // an empty profile does not switch Entra off
	}
	c.New.DeleteEmpty("aadProfile")
}

func checkEntra(c *change.Cluster) error {
	profile := c.New.Object("aadProfile")
	switch {
	case profile == nil && c.New.Bool("disableLocalAccounts"):
		return localNeedsAAD.Refuse("disableLocalAccounts", "Without an aadProfile, disabling local accounts would leave no way to sign in.")
	case profile == nil:
		return nil
	case !c.New.Bool("enableRBAC"):
		return aadNeedsRBAC.Refuse("aadProfile", "An aadProfile needs enableRBAC to be true.")
	case !profile.Bool("managed") && (!profile.Has("serverAppID") || !profile.Has("clientAppID")):
		return aadIncomplete.Refuse("aadProfile", "An aadProfile needs either managed set to true, or a serverAppID and a clientAppID.")
	}
	for _, id := range profile.Texts("adminGroupObjectIDs") {
		if !arm.IsGUID(id) {
			return aadGroupID.Refuse("aadProfile.adminGroupObjectIDs", "The admin group %q must be given by its object id, a GUID.", id)
		}
	}
	return nil
}

// ResetEntra replaces the applications of a cluster whose sign-in is not managed.
func (a Admitter) ResetEntra(w *resource.Write, wanted *model.Setup) error {
	const path = "properties.aadProfile"
	profile, err := readProfile(w, path, "serverAppID", "clientAppID")
	switch {
	case err != nil:
		return err
	case !w.New.Body.Bool("properties.enableRBAC"):
		return aadNeedsRBAC.Refuse("aadProfile", "An aadProfile needs enableRBAC to be true.")
	case w.New.Body.Bool(path + ".managed"):
		return resetManaged.Refuse("",
			"The cluster uses managed Entra sign-in, which has no application to reset. Update its aadProfile instead.")
	}
	profile.Default("tenantID", a.Tenant)
	w.New.Body.Set(path, profile)
	wanted.Boot.Epoch++
	return nil
}
