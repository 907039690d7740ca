package hosting

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"
	"k8s.io/apimachinery/pkg/util/wait"
)

// keepQuotas has clusters refuse writes, but not deletes, while they hold more than their share or the store is full.
func (h *Host) keepQuotas(ctx context.Context) {
	store, quota := h.Store, h.Quota
	sizes := map[*Instance]int64{}
	// measuredAt is the store's size when clusters were last measured. None has grown by more than the store has since.
	var measuredAt int64
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		space := store.Space()
		measuredAt = min(measuredAt, space.InUse)
		grown := space.InUse-measuredAt > quota/16
		if grown {
			measuredAt = space.InUse
		}
		current := map[*Instance]int64{}
		for s, live := range h.instances() {
			size, known := sizes[live]
			if grown || !known || size > quota {
				var err error
				if size, err = store.TenantSize(ctx, s.plane); err != nil {
					continue // tried again in a second
				}
			}
			current[live] = size
			reason := space.Full()
			if reason == nil && size > quota {
				reason = fmt.Errorf("the cluster holds more than its share of the store, %s; delete objects, or raise "+
					"--cluster-quota", humanize.IBytes(uint64(quota)))
			}
			if err := live.Plane.RefuseWrites(reason); err != nil {
				slog.Warn("could not hold a cluster to its quota", "cause", err)
			}
		}
		sizes = current
	}, time.Second)
}
