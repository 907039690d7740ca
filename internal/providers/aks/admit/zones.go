package admit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
)

var zones = feature{
	poolDefaults: func(c *poolChange) { c.p.DeleteEmpty("availabilityZones") },
	poolRules:    []poolRule{checkZones},
	poolSupport: map[string]string{
		"availabilityZones": "Acted on: nodes are spread over the zones.",
	},
}

var (
	zoneFormat      = arm.NewRule("zones-format", 400, "InvalidAvailabilityZoneFormat", arm.Inferred, "A zone is not a number.")
	zoneUnsupported = arm.NewRule("zones", 400, "AvailabilityZoneNotSupported", arm.Reported, "The region has no such zone.")
)

func checkZones(c *poolChange) error {
	const target = "agentPoolProfile.availabilityZone"
	offered := arm.Zones(c.region)
	for _, zone := range c.p.Texts("availabilityZones") {
		switch _, err := strconv.Atoi(zone); {
		case err != nil:
			return zoneFormat.Refuse(target, `The zone %q must be a number, such as "1".`, zone)
		case len(offered) == 0:
			return zoneUnsupported.Refuse(target, "The region %s has no availability zones.", c.region)
		case !slices.Contains(offered, zone):
			return zoneUnsupported.Refuse(target, "The region %s has no zone %s. It has %s.", c.region, zone, strings.Join(offered, ", "))
		}
	}
	return nil
}
