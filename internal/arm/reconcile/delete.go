package reconcile

import (
	"context"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// dismantle deletes what lies below a record and needs work of its own, then the rest, and finalizes the record.
func (e *engine) dismantle(ctx context.Context, t *resource.Type, work *resource.Work) error {
	if err := e.catalog.CheckCompanions(e.repository.Current(), work.Record); err != nil {
		return err
	}
	if err := work.DeleteOthers(ctx, e.childrenWithWork(work.Record.ID)...); err != nil {
		return err
	}
	if err := e.removeInBatches(ctx, work); err != nil {
		return err
	}
	if t == nil || t.Finalize == nil {
		return nil
	}
	return t.Finalize(ctx, work)
}

// childrenWithWork lists the outermost records below id whose deletion is an operation.
func (e *engine) childrenWithWork(id arm.ID) (children []arm.ID) {
	listed := map[string]bool{}
	covered := func(id arm.ID) bool {
		for id != "" && !listed[id.Key()] {
			id = id.Parent()
		}
		return id != ""
	}
	for record := range e.repository.Current().Below(id, "") {
		if record.Is(resource.UnreadableType) {
			listed[record.ID.Key()] = true // no server works on what lies below it
		}
		if t := e.catalog.Declared(record.Type); t != nil && t.DeletesInBackground() && !covered(record.ID) {
			children, listed[record.ID.Key()] = append(children, record.ID), true
		}
	}
	return children
}

// removeInBatches leaves no more than can go with the record in one transaction. While any part is in use, nothing goes.
func (e *engine) removeInBatches(ctx context.Context, work *resource.Work) error {
	id := work.Record.ID
	for len(e.repository.Current().LastBelow(id, resource.RemovalBatch)) == resource.RemovalBatch {
		err := work.Update(ctx, func(tx *resource.Tx, _ *resource.Record) error {
			if err := e.catalog.CheckUnused(tx.View, id); err != nil {
				return err
			}
			for _, record := range tx.LastBelow(id, resource.RemovalBatch) {
				e.catalog.Remove(tx, record.ID)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
