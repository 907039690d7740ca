package admit

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

var localDNS = change.Feature{
	PoolRules: []change.PoolRule{checkLocalDNS},
}

var localDNSInvalid = arm.NewRule("localdns", 400, "InvalidParameter", arm.Recorded,
	"`localDNSProfile` has no valid mode, or overrides without the zones `.` and `cluster.local`.")

func checkLocalDNS(c *change.Pool) error {
	profile := c.New.Object("localDNSProfile")
	if profile == nil {
		return nil
	}
	if !profile.Has("mode") {
		return localDNSInvalid.Refuse("localDNSProfile.mode", "localDNSProfile needs a mode: Preferred, Required or Disabled.")
	}
	for _, name := range []string{"vnetDNSOverrides", "kubeDNSOverrides"} {
		overridden := profile.Has("vnetDNSOverrides") || profile.Has("kubeDNSOverrides")
		if zones := profile.Object(name); overridden && (zones["."] == nil || zones["cluster.local"] == nil) {
			return localDNSInvalid.Refuse("localDNSProfile."+name,
				`Once there are overrides, %s needs the zones "." and "cluster.local".`, name)
		}
	}
	return nil
}
