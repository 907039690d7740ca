package admit

import "github.com/aksle-dev/aksle/internal/arm"

var oidcIssuer = feature{
	defaults: defaultIssuer,
	rules:    []clusterRule{checkIssuer},
	support: map[string]string{
		"oidcIssuerProfile": "Acted on: the issuer serves its discovery document and keys.",
	},
}

var (
	oidcDisable = arm.NewRule("oidc-disable", 400, "OIDCIssuerFeatureCannotBeDisabled", arm.Reported,
		"The OIDC issuer, which is on by default, is switched off.")
	workloadNoOIDC = arm.NewRule("workload-identity-needs-oidc", 400, "InvalidParameter", arm.Inferred,
		"Workload identity without the OIDC issuer.")
)

func defaultIssuer(c *clusterChange) {
	c.fill(arm.Doc{"oidcIssuerProfile.enabled": true, "securityProfile": arm.Doc{}})
	if c.p.Has("securityProfile.workloadIdentity") {
		c.p.Default("securityProfile.workloadIdentity.enabled", false)
	}
}

func checkIssuer(c *clusterChange) error {
	switch {
	case c.p.Bool("oidcIssuerProfile.enabled"):
	case c.old.Bool("oidcIssuerProfile.enabled"):
		return oidcDisable.Refuse("oidcIssuerProfile.enabled",
			"The OIDC issuer is on, as it is by default, and cannot be switched off. Set oidcIssuerProfile.enabled to true.")
	case c.p.Bool("securityProfile.workloadIdentity.enabled"):
		return workloadNoOIDC.Refuse("securityProfile.workloadIdentity", "Workload identity needs oidcIssuerProfile.enabled to be true.")
	}
	return nil
}
