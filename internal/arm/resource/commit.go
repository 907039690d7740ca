package resource

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/store"
)

// groupBytes is the size at which a group takes no more transactions.
const groupBytes = 256 << 10

// group is transactions that ran one after another, each on what the others had written, and are committed as one.
type group struct {
	view           *View
	entries        map[string]store.Entry
	bytes, members int

	done chan struct{}
	err  error
}

// Update runs change on the newest records and commits what it wrote, as if nothing else ran meanwhile.
// Change may run more than once, must be quick, and must have no other effects.
func (r *Repository) Update(ctx context.Context, change func(*Tx) error) error {
	for alone := false; ; {
		g, err := r.join(ctx, change, alone)
		if g == nil {
			return err
		}
		// Those who were waiting get their turn before this one's next, and join. A refusal waits too: it may rest on their writes.
		select {
		case r.writing <- struct{}{}:
			if r.open == g {
				r.commit(ctx)
			}
			<-r.writing
		case <-g.done:
		}
		switch {
		case g.err == nil:
			return err
		case errors.Is(g.err, store.ErrTooLarge) && g.members > 1:
			alone = true
		case !errors.Is(g.err, store.ErrConflict):
			return g.err
		}
	}
}

// join runs a transaction, and returns the group on whose commit its outcome depends, if any.
func (r *Repository) join(ctx context.Context, change func(*Tx) error, alone bool) (*group, error) {
	select {
	case r.writing <- struct{}{}:
		defer func() { <-r.writing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.open != nil && (alone || r.open.bytes > groupBytes) {
		r.commit(ctx)
	}
	g := r.open
	if g == nil {
		if _, err := r.Read(ctx); err != nil { // a refusal commits nothing, so only this makes it current
			return nil, err
		}
		g = &group{view: r.fork(), entries: map[string]store.Entry{}, done: make(chan struct{})}
	}
	tx := begin(g.view)
	err := change(tx)
	if g.members++; err == nil {
		err = g.add(tx)
	}
	if len(g.entries) == 0 {
		return nil, err
	}
	if r.open = g; alone {
		r.commit(ctx)
	}
	return g, err
}

// add takes all of a transaction's writes, or none. Later ones see its records as they will be read back.
func (g *group) add(tx *Tx) (err error) {
	entries, records := make([]store.Entry, len(tx.written)), make([]*Record, len(tx.written))
	for i, key := range slices.Collect(maps.Keys(tx.written)) {
		if entries[i].Key = key; tx.written[key] != nil {
			if entries[i], records[i], err = encode(tx.written[key]); err != nil {
				return err
			}
		}
	}
	for i, entry := range entries {
		if g.entries[entry.Key], g.bytes = entry, g.bytes+len(entry.Key)+len(entry.Value); entry.Value == nil {
			g.view.remove(arm.ID(entry.Key))
		} else {
			g.view.put(records[i])
		}
	}
	return nil
}

// commit ends the open group. The caller holds writing.
func (r *Repository) commit(ctx context.Context) {
	g := r.open
	r.open = nil
	r.sent.Store(g)
	defer close(g.done)
	// A commit that has begun is seen through, so that the mirror is not left behind it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	var head int64
	switch head, g.err = r.store.Commit(ctx, r.lease, g.view.head, slices.Collect(maps.Values(g.entries))); {
	case g.err == nil:
		_, g.err = r.Await(ctx, func(v *View) bool { return v.head >= head })
		// What subscribers do for a change is done by the time that it is answered.
		r.applying.Lock()
		defer r.applying.Unlock()
	case errors.Is(g.err, store.ErrConflict):
		if _, err := r.catchUp(ctx); err != nil {
			g.err = err
		}
	}
}
