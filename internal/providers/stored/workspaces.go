package stored

import (
	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func init() {
	t := declare("Microsoft.OperationalInsights/workspaces", "2023-09-01", admitWorkspace)
	giveKeys(t, "sharedKeys", "Returns a workspace's keys, which open nothing.", func(_ *resource.Record, keys [2]string) arm.Doc {
		return arm.Doc{"primarySharedKey": keys[0], "secondarySharedKey": keys[1]}
	})
}

func admitWorkspace(w *resource.Write) error {
	w.Keep("properties.customerId", uuid.NewString())
	w.New.Body.Default("properties.sku.name", "PerGB2018")
	w.New.Body.Default("properties.retentionInDays", 30)
	return nil
}
