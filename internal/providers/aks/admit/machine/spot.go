package machine

import (
	"encoding/json"
	"math"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
)

// Spot is a feature of pools.
var Spot = change.Feature{
	PoolDefaults: defaultPriority,
	PoolRules:    []change.PoolRule{checkSpotPrice},
	PoolSupport: map[string]string{
		"scaleSetPriority":       "Acted on: the nodes' labels and taints. A [fault](faults.md) can evict a Spot or Low node.",
		"scaleSetEvictionPolicy": "Acted on: an evicted node goes, or stays behind.",
	},
}

const (
	priorityLabel = "kubernetes.azure.com/scalesetpriority"
	spotTaint     = priorityLabel + "=spot:NoSchedule"
)

var spotPrice = arm.NewRule("spot-price", 400, "InvalidParameter", arm.Inferred,
	"`spotMaxPrice` is neither -1 nor positive with at most five decimals.")

func defaultPriority(c *change.Pool) {
	if !c.New.Has("scaleSetPriority") || c.New.Is("scaleSetPriority", "Regular") {
		c.New.Delete("scaleSetPriority", "scaleSetEvictionPolicy", "spotMaxPrice") // clients send these all the same
	}
	if c.Settings().Evictable() {
		c.New.Default("scaleSetEvictionPolicy", "Delete")
	}
	if c.Settings().Spot() {
		defaultSpot(c.New)
	}
}

func defaultSpot(p arm.Doc) {
	p.Default("spotMaxPrice", -1)
	p.Default("upgradeSettings", arm.Doc{})
	if labels := p.Ensure("nodeLabels"); labels[priorityLabel] == nil {
		labels[priorityLabel] = "spot"
	}
	addTaint(p, spotTaint)
}

func checkSpotPrice(c *change.Pool) error {
	number, given := c.New.Get("spotMaxPrice").(json.Number)
	price, _ := number.Float64()
	// Some clients hold the price in 32 bits, which adds digits far behind the point.
	if steps := price * 1e5; given && price != -1 && (price <= 0 || math.Abs(steps-math.Round(steps)) > steps*1e-7) {
		return spotPrice.Refuse("agentPoolProfile.spotMaxPrice",
			"spotMaxPrice is %s; it must be -1, or positive with at most five decimals.", number)
	}
	return nil
}
