package admit

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

var oidcIssuer = change.Feature{
	Defaults: defaultIssuer,
	Rules:    []change.ClusterRule{checkIssuer},
	Support: map[string]string{
		"oidcIssuerProfile": "Acted on: the issuer serves its discovery document and keys.",
	},
}

var (
	oidcDisable = arm.NewRule("oidc-disable", 400, "OIDCIssuerFeatureCannotBeDisabled", arm.Reported,
		"The OIDC issuer, which is on by default, is switched off.")
	workloadNoOIDC = arm.NewRule("workload-identity-needs-oidc", 400, "InvalidParameter", arm.Inferred,
		"Workload identity without the OIDC issuer.")
)

func defaultIssuer(c *change.Cluster) {
	c.Fill(arm.Doc{"oidcIssuerProfile.enabled": true, "securityProfile": arm.Doc{}})
	if c.New.Has("securityProfile.workloadIdentity") {
		c.New.Default("securityProfile.workloadIdentity.enabled", false)
	}
}

func checkIssuer(c *change.Cluster) error {
	switch {
	case c.New.Bool("oidcIssuerProfile.enabled"):
	case c.Old.Bool("oidcIssuerProfile.enabled"):
		return oidcDisable.Refuse("oidcIssuerProfile.enabled",
			"The OIDC issuer is on, as it is by default, and cannot be switched off. Set oidcIssuerProfile.enabled to true.")
	case c.New.Bool("securityProfile.workloadIdentity.enabled"):
		return workloadNoOIDC.Refuse("securityProfile.workloadIdentity", "Workload identity needs oidcIssuerProfile.enabled to be true.")
	}
	return nil
}
