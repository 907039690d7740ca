package admit

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
)

var spot = feature{
	poolDefaults: defaultPriority,
	poolRules:    []poolRule{checkSpotPrice},
	poolSupport: map[string]string{
		"scaleSetPriority": "Acted on: the nodes' labels and taints.",
	},
}

const (
	priorityLabel = "kubernetes.azure.com/scalesetpriority"
	spotTaint     = priorityLabel + "=spot:NoSchedule"
)

var spotPrice = arm.NewRule("spot-price", 400, "InvalidParameter", arm.Inferred,
	"`spotMaxPrice` is neither -1 nor positive with at most five decimals.")

func defaultPriority(c *poolChange) {
	if !c.p.Has("scaleSetPriority") || c.p.Is("scaleSetPriority", "Regular") {
		c.p.Delete("scaleSetPriority", "scaleSetEvictionPolicy", "spotMaxPrice") // clients send these all the same
	}
	if isSpot(c.p) {
		defaultSpot(c.p)
	}
}

func defaultSpot(p arm.Doc) {
	p.Default("scaleSetEvictionPolicy", "Delete")
	p.Default("spotMaxPrice", -1)
	p.Default("upgradeSettings", arm.Doc{})
	if labels := p.Ensure("nodeLabels"); labels[priorityLabel] == nil {
		labels[priorityLabel] = "spot"
	}
	if taints := p.Texts("nodeTaints"); !slices.Contains(taints, spotTaint) {
		p.Set("nodeTaints", append(taints, spotTaint))
	}
}

func checkSpotPrice(c *poolChange) error {
	number, given := c.p.Get("spotMaxPrice").(json.Number)
	price, _ := number.Float64()
	// Some clients hold the price in 32 bits, which adds digits far behind the point.
	if steps := price * 1e5; given && price != -1 && (price <= 0 || math.Abs(steps-math.Round(steps)) > steps*1e-7) {
		return spotPrice.Refuse("agentPoolProfile.spotMaxPrice",
			"spotMaxPrice is %s; it must be -1, or positive with at most five decimals.", number)
	}
	return nil
}
