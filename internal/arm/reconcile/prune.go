package reconcile

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const (
	keepOperationsFor = 30 * 24 * time.Hour
	// Refusals are counted apart, so that a flood of them cannot push out the record of real changes.
	keepOperations = 50_000
	keepRefusals   = 5_000
	pruneBatch     = 1000
)

// prune forgets old operations until ctx ends.
func prune(ctx context.Context, repository *resource.Repository) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
		}
		for batch := range slices.Chunk(expired(repository.Current().List(resource.OperationType, ""), time.Now()), pruneBatch) {
			if err := repository.Update(ctx, func(tx *resource.Tx) error {
				for _, record := range batch {
					tx.Delete(record.ID)
				}
				return nil
			}); err != nil && ctx.Err() == nil {
				slog.Warn("could not forget old operations", "cause", err)
			}
		}
	}
}

// expired picks from operations, which come oldest first.
func expired(operations []*resource.Record, now time.Time) []*resource.Record {
	var old []*resource.Record
	room := map[bool]int{false: keepOperations, true: keepRefusals}
	for _, record := range slices.Backward(operations) {
		operation := resource.Peek[resource.Operation](record)
		refused := operation.Status == resource.Refused
		if room[refused]--; operation.Status != resource.InProgress && (room[refused] < 0 || now.Sub(operation.End) > keepOperationsFor) {
			old = append(old, record)
		}
	}
	return old
}
