package arm

import (
	"slices"
	"strings"
)

var (
	regionsWithZones = strings.Fields(`
		australiaeast austriaeast belgiumcentral brazilsouth canadacentral centralindia centralus centraluseuap
		chilecentral denmarkeast eastasia eastus eastus2 eastus2euap francecentral germanywestcentral
		indonesiacentral israelcentral italynorth japaneast japanwest koreacentral malaysiawest mexicocentral
		newzealandnorth northeurope norwayeast polandcentral qatarcentral southafricanorth southcentralus
		southeastasia spaincentral swedencentral switzerlandnorth uaenorth uksouth westeurope westus2 westus3`)
	regionsWithoutZones = strings.Fields(`
		australiacentral australiacentral2 australiasoutheast brazilsoutheast canadaeast francesouth germanynorth
		jioindiacentral jioindiawest koreasouth northcentralus norwaywest southafricawest southindia swedensouth
		switzerlandwest uaecentral ukwest westcentralus westindia westus`)
	regions = slices.Sorted(slices.Values(slices.Concat(regionsWithZones, regionsWithoutZones)))
)

// Regions lists Azure's public regions.
func Regions() []string { return slices.Clone(regions) }

// Region turns a location as typed, such as "West Europe", into a region's name.
func Region(location string) string {
	return strings.ToLower(strings.Join(strings.Fields(location), ""))
}

// IsRegion reports whether Azure has the region.
func IsRegion(region string) bool { return slices.Contains(regions, region) }

// Zones lists a region's availability zones.
func Zones(region string) []string {
	if slices.Contains(regionsWithZones, region) {
		return []string{"1", "2", "3"}
	}
	return nil
}
