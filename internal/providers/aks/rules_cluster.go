package aks

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/aksle-dev/aksle/internal/arm"
)

var (
	clusterName     = arm.NewRule("cluster-name-invalid", 400, "InvalidParameter", arm.Inferred, "The cluster's name is not 1 to 63 letters, digits, and inner hyphens or underscores.")
	dnsPrefix       = arm.NewRule("dns-prefix", 400, "InvalidParameter", arm.Reported, "`dnsPrefix` is missing, over 54 characters, or more than letters, digits and inner hyphens.")
	identityMissing = arm.NewRule("identity-missing", 400, "InvalidParameter", arm.Reported, "The cluster has neither an identity nor a service principal.")
	sshKeyInvalid   = arm.NewRule("ssh-key-invalid", 400, "InvalidParameter", arm.Reported, "`keyData` is not an OpenSSH public key.")
	windowsNeedsCNI = arm.NewRule("windows-needs-azure-cni", 400, "AzureCNIOnlyForWindows", arm.Reported, "A cluster with kubenet has a `windowsProfile`.")
	windowsPassword = arm.NewRule("windows-password", 400, "WindowsProfilePasswordInvalid", arm.Inferred, "The Windows password is weak.")
	ltsNeedsPremium = arm.NewRule("lts-needs-premium", 400, "InvalidParameter", arm.Inferred, "Long-term support without the Premium tier.")
	oidcDisable     = arm.NewRule("oidc-disable", 400, "OIDCIssuerFeatureCannotBeDisabled", arm.Reported, "The OIDC issuer, which is on by default, is switched off.")
	workloadNoOIDC  = arm.NewRule("workload-identity-needs-oidc", 400, "InvalidParameter", arm.Inferred, "Workload identity without the OIDC issuer.")
	localNeedsAAD   = arm.NewRule("local-accounts-need-aad", 400, "BadRequest", arm.Inferred, "Local accounts are disabled without Entra sign-in.")
	aadNeedsRBAC    = arm.NewRule("aad-needs-rbac", 400, "RBACNotEnabledForAAD", arm.Inferred, "Entra sign-in with `enableRBAC` false.")
	aadGroupID      = arm.NewRule("aad-group-id", 400, "InvalidAdminGroupObjectID", arm.Inferred, "An admin group's id is not a GUID.")
	privateRanges   = arm.NewRule("private-authorized-ranges", 400, "InvalidParameter", arm.Reported, "A private cluster has `authorizedIPRanges`.")
	zeroRangeMixed  = arm.NewRule("authorized-zero-mixed", 400, "InvalidParameter", arm.Reported, "0.0.0.0/32 is authorised together with other ranges.")
	rangeMalformed  = arm.NewRule("authorized-range-malformed", 400, "InvalidParameter", arm.Inferred, "An authorised range is neither an address nor a CIDR.")
	autoscalerValue = arm.NewRule("autoscaler-profile", 400, "InvalidParameter", arm.Inferred, "A duration or number in `autoScalerProfile` does not parse.")
)

var clusterRules = []func(*clusterChange) error{
	checkNames, checkFixedCluster, checkCredentials, checkLinuxProfile, checkWindowsProfile, checkFeatures, checkEntra, checkAuthorizedRanges, checkAutoscalerProfile,
}

var (
	clusterNamePattern = regexp.MustCompile(`^[a-zA-Z0-9]([-_a-zA-Z0-9]{0,61}[a-zA-Z0-9])?$`)
	dnsPrefixPattern   = regexp.MustCompile(`^[a-zA-Z0-9]([-a-zA-Z0-9]{0,52}[a-zA-Z0-9])?$`)
)

func checkNames(c *clusterChange) error {
	if !clusterNamePattern.MatchString(c.id.Name()) {
		return clusterName.Refuse("name", "The cluster name %q must be 1 to 63 letters, digits, hyphens and underscores, with a letter or digit at each end.", c.id.Name())
	}
	if c.p.Has("dnsPrefix") && c.p.Has("fqdnSubdomain") {
		return dnsPrefix.Refuse("dnsPrefix", "Give either dnsPrefix or fqdnSubdomain, not both.")
	}
	if prefix := c.p.Text("dnsPrefix") + c.p.Text("fqdnSubdomain"); !dnsPrefixPattern.MatchString(prefix) {
		return dnsPrefix.Refuse("dnsPrefix", "dnsPrefix is %q; it must be 1 to 54 letters, digits and hyphens, with a letter or digit at each end.", prefix)
	}
	return nil
}

func checkFixedCluster(c *clusterChange) error {
	fixed := [][2]string{
		{"dnsPrefix", "dnsPrefix"}, {"fqdnSubdomain", "fqdnSubdomain"}, {"nodeResourceGroup", "nodeResourceGroup"}, {"enableRBAC", "enableRBAC"},
		{"networkProfile.serviceCidr", "networkProfile.serviceCIDR"}, {"networkProfile.dnsServiceIP", "networkProfile.dnsServiceIP"},
	}
	if !c.p.Bool("apiServerAccessProfile.enableVnetIntegration") {
		fixed = append(fixed, [2]string{"apiServerAccessProfile.enablePrivateCluster", "apiServerAccessProfile.enablePrivateCluster"})
	}
	if c.old.Has("linuxProfile") {
		fixed = append(fixed, [2]string{"linuxProfile.adminUsername", "linuxProfile.adminUsername"})
	}
	return c.keepFixed(fixed...)
}

func hasManagedIdentity(body arm.Doc) bool {
	return body.Is("identity.type", "SystemAssigned") || body.Is("identity.type", "UserAssigned")
}

func checkCredentials(c *clusterChange) error {
	clientID := c.p.Text("servicePrincipalProfile.clientId")
	if !hasManagedIdentity(c.body) && (clientID == "" || arm.Same(clientID, "msi")) {
		return identityMissing.Refuse("servicePrincipalProfile", `The cluster needs an identity, such as {"type": "SystemAssigned"}, or a servicePrincipalProfile.`)
	}
	return nil
}

func checkLinuxProfile(c *clusterChange) error {
	const path, target = "linuxProfile.ssh.publicKeys", "linuxProfile.ssh.publicKeys.keyData"
	keys := func(p arm.Doc) (texts []string) {
		for _, key := range p.Objects(path) {
			texts = append(texts, strings.TrimSpace(strings.TrimPrefix(key.Text("keyData"), "\ufeff")))
		}
		return texts
	}
	if c.p.Has("linuxProfile") && len(keys(c.p)) == 0 {
		return sshKeyInvalid.Refuse(target, "A linuxProfile needs an SSH public key.")
	}
	for _, key := range keys(c.p) {
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil {
			// The value stays out of the message: it may be a private key, pasted by mistake.
			return sshKeyInvalid.Refuse(target, `keyData is not an OpenSSH public key, which looks like "ssh-rsa AAAA...".`)
		}
	}
	if c.old.Has(path) && !c.preview() && !slices.Equal(keys(c.p), keys(c.old)) {
		return immutable.Refuse(target, "The SSH key cannot change at a stable api-version.")
	}
	return nil
}

var referencePassword = regexp.MustCompile(`^[a-zA-Z\d!@#$%^&*()]{12,123}$`)

func checkWindowsProfile(c *clusterChange) error {
	if c.p.Has("windowsProfile") && c.p.Is("networkProfile.networkPlugin", "kubenet") {
		return windowsNeedsCNI.Refuse("windowsProfile", "A windowsProfile needs networkPlugin azure, not kubenet.")
	}
	const path = "windowsProfile.adminPassword"
	if !c.p.Has(path) || !c.changed(path) {
		return nil
	}
	password := c.p.Text(path)
	has := func(class string) bool { return regexp.MustCompile(class).MatchString(password) }
	if c.apiVersion <= referenceVersion {
		if !referencePassword.MatchString(password) || !has(`[a-z]`) || !has(`[A-Z]`) || !has(`[^a-zA-Z\d]`) {
			return windowsPassword.Refuse(path, "The password must be 12 to 123 letters, digits and characters of !@#$%%^&*(), with one of those, a small letter and a capital.")
		}
		return nil
	}
	classes := slices.DeleteFunc([]string{`[a-z]`, `[A-Z]`, `\d`, `[^a-zA-Z\d]`}, func(class string) bool { return !has(class) })
	if len(password) < 14 || len(password) > 123 || len(classes) < 3 {
		return windowsPassword.Refuse(path, "The password must have 14 to 123 characters, of three kinds among small letters, capitals, digits and others.")
	}
	return nil
}

func checkFeatures(c *clusterChange) error {
	issuer := c.p.Bool("oidcIssuerProfile.enabled")
	switch {
	case c.p.Is("supportPlan", longTermSupport) && !c.body.Is("sku.tier", "Premium"):
		return ltsNeedsPremium.Refuse("supportPlan", "%s needs sku.tier Premium, not %s.", longTermSupport, c.body.Text("sku.tier"))
	case c.old.Bool("oidcIssuerProfile.enabled") && !issuer:
		return oidcDisable.Refuse("oidcIssuerProfile.enabled", "The OIDC issuer is on, as it is by default, and cannot be switched off. Set oidcIssuerProfile.enabled to true.")
	case c.p.Bool("securityProfile.workloadIdentity.enabled") && !issuer:
		return workloadNoOIDC.Refuse("securityProfile.workloadIdentity", "Workload identity needs oidcIssuerProfile.enabled to be true.")
	}
	return nil
}

func checkEntra(c *clusterChange) error {
	profile := c.p.Object("aadProfile")
	switch {
	case profile == nil && c.p.Bool("disableLocalAccounts"):
		return localNeedsAAD.Refuse("disableLocalAccounts", "Without an aadProfile, disabling local accounts would leave no way to sign in.")
	case profile == nil:
		return nil
	case !c.p.Bool("enableRBAC"):
		return aadNeedsRBAC.Refuse("aadProfile", "An aadProfile needs enableRBAC to be true.")
	case !profile.Bool("managed") && (!profile.Has("serverAppID") || !profile.Has("clientAppID")):
		return arm.Invalid("aadProfile", "An aadProfile needs either managed set to true, or a serverAppID and a clientAppID.")
	}
	for _, id := range profile.Texts("adminGroupObjectIDs") {
		if !arm.IsGUID(id) {
			return aadGroupID.Refuse("aadProfile.adminGroupObjectIDs", "The admin group %q must be given by its object id, a GUID.", id)
		}
	}
	return nil
}

const rangesPath = "apiServerAccessProfile.authorizedIPRanges"

// parseRange reads a CIDR or a single address.
func parseRange(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}

func checkAuthorizedRanges(c *clusterChange) error {
	const maxRanges = 2000
	ranges := c.p.Texts(rangesPath)
	if len(ranges) > 0 && isPrivate(c.p) {
		return privateRanges.Refuse(rangesPath, "A private cluster cannot have authorizedIPRanges.")
	}
	if len(ranges) > maxRanges {
		return rangeMalformed.Refuse(rangesPath, "There are %d authorised ranges; there may be %d.", len(ranges), maxRanges)
	}
	for _, text := range ranges {
		prefix, err := parseRange(text)
		if err != nil {
			return rangeMalformed.Refuse(rangesPath, "The authorised range %q must be an address or a CIDR, such as 203.0.113.0/24.", text)
		}
		if prefix.String() == "0.0.0.0/32" && len(ranges) > 1 {
			return zeroRangeMixed.Refuse(rangesPath, "0.0.0.0/32 admits only the cluster itself, and cannot be combined with other ranges.")
		}
	}
	return nil
}

// parseDelay reads a duration, or a number of seconds.
func parseDelay(text string) (time.Duration, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}

// checkAutoscalerProfile asks of each setting that it be of the same kind as its default.
func checkAutoscalerProfile(c *clusterChange) error {
	profile := c.p.TextMap("autoScalerProfile")
	for _, name := range slices.Sorted(maps.Keys(profile)) {
		example, value := autoscalerDefaults.Text(name), profile[name]
		var err error
		if _, notNumber := strconv.ParseFloat(example, 64); notNumber == nil {
			_, err = strconv.ParseFloat(value, 64)
		} else if _, notDuration := time.ParseDuration(example); notDuration == nil {
			_, err = parseDelay(value)
		}
		if err != nil || strings.HasPrefix(value, "-") {
			return autoscalerValue.Refuse("autoScalerProfile."+name, "%s is %q; it must look like %s.", name, value, example)
		}
	}
	return nil
}
