package admit

import (
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

var names = change.Feature{
	Defaults:  defaultNames,
	Rules:     []change.ClusterRule{checkNames},
	PoolRules: []change.PoolRule{checkPoolName},
	Support: map[string]string{
		"azurePortalFQDN": "Filled in; the name leads nowhere.",
		"dnsPrefix":       "Acted on: begins `fqdn`.",
		"fqdn":            "Filled in, under `aksle.localhost`, and in the API server's certificate.",
		"fqdnSubdomain":   "Acted on: begins `privateFQDN`.",
		"privateFQDN":     "Filled in, under `aksle.localhost`, and in the API server's certificate.",
		"resourceUID":     "Filled in.",
	},
}

const (
	// Names under localhost never leave the machine, and lie in no domain of Azure's.
	domain = "aksle.localhost"
)

var (
	clusterName = arm.NewRule("cluster-name-invalid", 400, "InvalidParameter", arm.Inferred,
		"The cluster's name is not 1 to 63 letters, digits, and inner hyphens or underscores.")
	dnsPrefix = arm.NewRule("dns-prefix", 400, "InvalidParameter", arm.Reported,
		"`dnsPrefix` is missing, over 54 characters, or more than letters, digits and inner hyphens.")
	poolNameInvalid = arm.NewRule("pool-name", 400, "InvalidParameter", arm.Reported,
		"A pool's name is not up to 12 small letters and digits, starting with a letter.")
	clusterNamePattern = regexp.MustCompile(`^[a-zA-Z0-9]([-_a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$`)
	dnsPrefixPattern   = regexp.MustCompile(`^[a-zA-Z0-9]([-a-zA-Z0-9]{0,52}[a-zA-Z0-9])?$`)
	poolNamePattern    = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
)

func defaultNames(c *change.Cluster) {
	p := c.New
	if c.Creating() {
		p.Set("resourceUID", strings.ReplaceAll(uuid.NewString(), "-", "")[:24])
	}
	label := strings.ToLower(p.Text("dnsPrefix") + p.Text("fqdnSubdomain") + "-" + rand.Text()[:8])
	p.Default("azurePortalFQDN", label+".portal.hcp."+c.Region+"."+domain)
	p.Default("fqdn", label+".hcp."+c.Region+"."+domain)
	if !isPrivate(p) {
		return
	}
	p.Default("privateFQDN", label+"."+uuid.NewString()+".privatelink."+c.Region+"."+domain)
	if !p.Bool("apiServerAccessProfile.enablePrivateClusterPublicFQDN") {
		p.Delete("fqdn")
	}
}

func checkNames(c *change.Cluster) error {
	if !clusterNamePattern.MatchString(c.ID.Name()) {
		return clusterName.Refuse("name",
			"The cluster name %q must be 1 to 63 letters, digits, hyphens and underscores, with a letter or digit at each end.", c.ID.Name())
	}
	if c.New.Has("dnsPrefix") && c.New.Has("fqdnSubdomain") {
		return dnsPrefix.Refuse("dnsPrefix", "Give either dnsPrefix or fqdnSubdomain, not both.")
	}
	if prefix := c.New.Text("dnsPrefix") + c.New.Text("fqdnSubdomain"); !dnsPrefixPattern.MatchString(prefix) {
		return dnsPrefix.Refuse("dnsPrefix",
			"dnsPrefix is %q; it must be 1 to 54 letters, digits and hyphens, with a letter or digit at each end.", prefix)
	}
	return nil
}

func checkPoolName(c *change.Pool) error {
	if !poolNamePattern.MatchString(c.Name) {
		return poolNameInvalid.Refuse("agentPoolProfile.name",
			"The pool name %q must be 1 to 12 small letters and digits, starting with a letter.", c.Name)
	}
	return nil
}
