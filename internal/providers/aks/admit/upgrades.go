package admit

import (
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/aks/admit/change"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

var upgrades = change.Feature{
	Defaults:     spellOverrideEnd,
	PoolDefaults: defaultUpgrades,
	PoolRules:    []change.PoolRule{checkUpgradeSettings},
	Support: map[string]string{
		"upgradeSettings":    "Acted on: `forceUpgrade` ignores disruption budgets until its time.",
		"autoUpgradeProfile": "Acted on: both [channels](clusters.md#upgrade-channels) upgrade the cluster.",
	},
	PoolSupport: map[string]string{
		"upgradeSettings": "Acted on: `maxSurge`, `maxUnavailable`, drain timeout, soak, `undrainableNodeBehavior` and `maxBlockedNodes`.",
	},
}

var (
	spotSurge = arm.NewRule("spot-upgrade-settings", 400, "InvalidParameter", arm.Reported,
		"A Spot pool has `maxSurge` or `maxUnavailable`.")
	surgeFormat = arm.NewRule("surge-format", 400, "InvalidParameter", arm.Inferred,
		"`maxSurge` or `maxUnavailable` is neither a number nor a percentage.")
)

func spellOverrideEnd(c *change.Cluster) {
	const path = "upgradeSettings.overrideSettings.until"
	if until, err := time.Parse(time.RFC3339, c.New.Text(path)); err == nil {
		c.New.Set(path, until.Format(time.RFC3339Nano)) // without the zeros that az sends
	}
}

func defaultUpgrades(c *change.Pool) {
	c.New.Default("upgradeStrategy", "Rolling")
	if !isSpot(c.New) {
		defaultSurge(c.New)
	}
}

func defaultSurge(p arm.Doc) {
	if unavailable, _ := model.NodesIn(p.Text("upgradeSettings.maxUnavailable"), 100); unavailable > 0 {
		p.Default("upgradeSettings.maxSurge", "0")
	}
	p.Default("upgradeSettings.maxSurge", "10%")
	p.Default("upgradeSettings.maxUnavailable", "0")
}

func checkUpgradeSettings(c *change.Pool) error {
	for _, setting := range [][2]string{{"maxSurge", "agentPoolProfile.upgrade.maxSurge"},
		{"maxUnavailable", "agentPoolProfile.upgradeSettings.maxUnavailable"}} {
		name, target := setting[0], setting[1]
		text := c.New.Text("upgradeSettings." + name)
		switch _, ok := model.NodesIn(text, 1); {
		case text == "":
		case isSpot(c.New):
			return spotSurge.Refuse(target, "A Spot pool cannot have %s, which is %q. Leave it out.", name, text)
		case !ok:
			return surgeFormat.Refuse(target, `%s is %q; it must be a number of nodes or a percentage, such as "1" or "33%%".`, name, text)
		}
	}
	return nil
}
