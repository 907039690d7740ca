package reconcile

import (
	"context"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// claim returns the record if this server holds it. If no live server does, it first gives it to one.
func (e *engine) claim(ctx context.Context, id arm.ID) (*resource.Record, error) {
	if orphaned(e.repository.Current(), id) {
		if err := e.repository.Update(ctx, func(tx *resource.Tx) error {
			if orphaned(tx.View, id) {
				anchor := tx.Edit(tx.Anchor(id).ID)
				anchor.Holder = e.chooseHolder(tx.View, anchor)
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	view := e.repository.Current()
	if anchor := view.Anchor(id); anchor == nil || anchor.Holder != e.repository.Self() {
		return nil, nil
	}
	return view.Get(id), nil
}

func orphaned(view *resource.View, id arm.ID) bool {
	anchor := view.Anchor(id)
	return anchor != nil && !anchor.Is(resource.UnreadableType) && view.Member(anchor.Holder) == nil &&
		(!anchor.Pinned || anchor.Holder == "")
}

// chooseHolder gives a record that runs processes to the server with the most memory for each that it would hold.
func (e *engine) chooseHolder(view *resource.View, anchor *resource.Record) string {
	chosen := e.repository.Self()
	if t := e.catalog.Declared(anchor.Type); t == nil || !t.RunsProcesses {
		return chosen
	}
	held := map[string]int64{}
	for _, record := range view.List(anchor.Type, "") {
		held[record.Holder]++
	}
	var best int64
	for _, record := range view.List(resource.MemberType, "") {
		member := resource.Peek[resource.Member](record)
		if room := member.Memory / (held[member.ID] + 1); room > best {
			chosen, best = member.ID, room
		}
	}
	return chosen
}
