package reconcile

import (
	"context"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// dismantle deletes what lies below a record and needs work of its own, then finalizes the record.
// Whatever else lies below goes with the record, in one transaction.
func (e *engine) dismantle(ctx context.Context, t *resource.Type, work *resource.Work) error {
	var children []arm.ID
	for record := range e.repository.Current().Below(work.Record.ID, "") {
		child := e.catalog.Declared(record.Type)
		if child != nil && child.DeletesInBackground() && !slices.ContainsFunc(children, record.ID.Within) {
			children = append(children, record.ID)
		}
	}
	if len(children) > 0 {
		if err := work.DeleteOthers(ctx, children...); err != nil {
			return err
		}
	}
	if t.Finalize == nil {
		return nil
	}
	return t.Finalize(ctx, work)
}

// refusalBelow asks each resource that would go with a group, such as a subnet that a cluster elsewhere uses.
func (e *engine) refusalBelow(tx *resource.Tx, id arm.ID) *arm.Error {
	for record := range tx.Below(id, "") {
		if t := e.catalog.Declared(record.Type); t != nil && t.Tracked && t.AdmitDelete != nil {
			write := &resource.Write{Request: resource.Request{ID: record.ID}, Tx: tx, Old: record}
			if refusal := arm.AsError(t.AdmitDelete(write)); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}
