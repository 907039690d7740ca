package resource

import (
	"context"
	"errors"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/store"
)

// Update runs change on the newest records and commits what it wrote, as if nothing else ran meanwhile.
// Change may run more than once, must be quick, and must have no other effects.
func (r *Repository) Update(ctx context.Context, change func(*Tx) error) error {
	select {
	case r.writing <- struct{}{}:
		defer func() { <-r.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	_, err := r.Read(ctx) // a refusal commits nothing, so only this makes it current
	for err == nil {
		tx := r.begin()
		if err = change(tx); err != nil || len(tx.written) == 0 {
			break
		}
		if err = r.commit(ctx, tx); !errors.Is(err, store.ErrConflict) {
			break
		}
		_, err = r.catchUp(ctx)
	}
	return err
}

// Try is Update without the commit: a dry run.
func (r *Repository) Try(ctx context.Context, change func(*Tx) error) error {
	if _, err := r.Read(ctx); err != nil {
		return err
	}
	return change(r.begin())
}

func (r *Repository) begin() *Tx {
	tx := &Tx{base: r.fork()}
	tx.Discard()
	return tx
}

func (r *Repository) commit(ctx context.Context, tx *Tx) error {
	entries := make([]store.Entry, 0, len(tx.written))
	for key, record := range tx.written {
		entry := store.Entry{Key: key}
		if record != nil {
			var err error
			if entry, err = encode(record); err != nil {
				return err
			}
		}
		entries = append(entries, entry)
	}
	// A commit that has begun is seen through, so that the mirror is not left behind it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	head, err := r.store.Commit(ctx, r.lease, tx.head, entries)
	if err == nil {
		_, err = r.Await(ctx, func(v *View) bool { return v.head >= head })
		// What subscribers do for a change is done by the time that it is answered.
		r.applying.Lock()
		defer r.applying.Unlock()
	}
	return err
}

// Tx is a transaction. Its view shows its own writes.
type Tx struct {
	*View
	base    *View
	written map[string]*Record
}

// Discard forgets what the transaction has written so far.
func (tx *Tx) Discard() { tx.View, tx.written = tx.base.clone(), map[string]*Record{} }

// Put stores a new or edited record, as it is when the transaction ends.
func (tx *Tx) Put(record *Record) {
	tx.put(record)
	tx.written[record.ID.Key()] = record
}

// Edit returns a record to be changed in place, or nil if there is none.
func (tx *Tx) Edit(id arm.ID) *Record {
	record := tx.Get(id)
	if record != nil && tx.written[id.Key()] == nil {
		record = record.Edit()
		tx.Put(record)
	}
	return record
}

// Delete removes a record and all below it.
func (tx *Tx) Delete(id arm.ID) {
	doomed := []arm.ID{id}
	for record := range tx.Below(id, "") {
		doomed = append(doomed, record.ID)
	}
	for _, id := range doomed {
		tx.remove(id)
		tx.written[id.Key()] = nil
	}
}
