package offer

import (
	"strings"
	"time"
)

// System is what decides a pool's node image.
type System struct {
	// SKU is the pool's osSKU, and Version its Kubernetes version.
	SKU, Version string
	Size         Size
	FIPS         bool
}

// EffectiveSKU names the release that an osSKU without one stands for at the version.
func (s System) EffectiveSKU() string {
	switch {
	case s.SKU == "Ubuntu" && AtLeast(s.Version, "1.35") && !s.FIPS: // there is no FIPS image of 24.04
		return "Ubuntu2404"
	case s.SKU == "Ubuntu":
		return "Ubuntu2204"
	case s.SKU == "AzureLinux":
		return "AzureLinux3"
	}
	return s.SKU
}

// Image names the newest node image. As on AKS, there is a new one each week.
func (s System) Image(now time.Time) string {
	traits := ""
	if s.Size.Gen2 {
		traits += "gen2"
	}
	if s.Size.Arm {
		traits += "arm64"
	}
	if s.FIPS {
		traits += "fips"
	}
	family := "AKSAzureLinux-V3" + traits
	if release, ok := strings.CutPrefix(s.EffectiveSKU(), "Windows"); ok {
		family = "AKSWindows-" + release + "-containerd"
	} else if release, ok := strings.CutPrefix(s.EffectiveSKU(), "Ubuntu"); ok {
		family = "AKSUbuntu-" + release + traits + "containerd"
	}
	monday := now.UTC().AddDate(0, 0, -(int(now.UTC().Weekday())+6)%7)
	return family + "-" + monday.Format("200601.02") + ".0"
}

// Release says what an image runs: as a node's status has it, and as an osSKU.
func Release(image string) (name, sku string) {
	switch family := strings.Split(image, "-"); family[0] {
	case "AKSWindows":
		return "Windows Server " + family[1] + " Datacenter", "Windows" + family[1]
	case "AKSUbuntu":
		return "Ubuntu " + family[1][:2] + "." + family[1][2:4] + " LTS", "Ubuntu" + family[1][:4]
	}
	return "Microsoft Azure Linux 3.0", "AzureLinux3"
}
