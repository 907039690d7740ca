package resource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/store"
)

const storeTimeout = 10 * time.Second

// Repository mirrors all records in memory, and changes them in serial transactions.
type Repository struct {
	store *store.Store
	lease *store.Lease
	self  string

	writing chan struct{} // held for the length of a transaction

	mu          sync.RWMutex
	view        *View
	changed     chan struct{}
	subscribers []func(old, updated *Record)

	notices pendingNotices
}

// Open joins the store as a member, loads all records, and follows their changes until ctx ends.
func Open(ctx context.Context, s *store.Store, self Member, ttl time.Duration) (*Repository, error) {
	entry, err := encode(self.record())
	if err != nil {
		return nil, err
	}
	lease, err := s.Join(ctx, entry, ttl)
	if err != nil {
		return nil, err
	}
	r := &Repository{store: s, lease: lease, self: self.ID, writing: make(chan struct{}, 1), view: newView(), changed: make(chan struct{})}
	revision, err := r.reload(ctx)
	if err != nil {
		lease.Release()
		return nil, err
	}
	go r.follow(ctx, revision)
	return r, nil
}

// Self is this server's member id.
func (r *Repository) Self() string { return r.self }

// Lease is what lets this server commit.
func (r *Repository) Lease() *store.Lease { return r.lease }

func (r *Repository) follow(ctx context.Context, revision int64) {
	for {
		err := r.store.Watch(ctx, revision, r.apply)
		for err != nil {
			select {
			case <-ctx.Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
			slog.Warn("reloading the records", "cause", err)
			revision, err = r.reload(ctx)
		}
	}
}

func (r *Repository) reload(ctx context.Context) (int64, error) {
	batch, err := r.store.Load(ctx)
	if err != nil {
		return 0, err
	}
	present := map[string]bool{}
	for _, entry := range batch.Entries {
		present[entry.Key] = true
	}
	for record := range r.Current().Below("", "") {
		if !present[record.ID.Key()] {
			batch.Entries = append(batch.Entries, store.Entry{Key: record.ID.Key()})
		}
	}
	return batch.Revision, r.apply(batch)
}

func (r *Repository) apply(batch store.Batch) error {
	before := r.Current()
	view := r.fork()
	view.head = max(view.head, batch.Head)
	for _, entry := range batch.Entries {
		if entry.Value == nil {
			view.remove(arm.ID(entry.Key))
			continue
		}
		record := &Record{decoded: &sync.Map{}}
		if err := json.Unmarshal(entry.Value, record); err != nil {
			return fmt.Errorf("decode %s: %w", entry.Key, err)
		}
		view.put(record)
	}

	r.mu.Lock()
	r.view = view
	close(r.changed)
	r.changed = make(chan struct{})
	subscribers := r.subscribers
	r.mu.Unlock()

	for _, entry := range batch.Entries {
		if old, updated := before.Get(arm.ID(entry.Key)), view.Get(arm.ID(entry.Key)); old != nil || updated != nil {
			for _, notify := range subscribers {
				notify(old, updated)
			}
		}
	}
	return nil
}

func (r *Repository) fork() *View {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view.clone()
}

// Subscribe calls notify after each change, with nil for a record that is new or gone. It must not block.
func (r *Repository) Subscribe(notify func(old, updated *Record)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscribers = append(r.subscribers, notify)
}

// Current returns the records at once. It may lack the latest writes of other servers.
func (r *Repository) Current() *View {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.view
}

// Read returns the records with every write that any server has acknowledged.
func (r *Repository) Read(ctx context.Context) (*View, error) {
	if !r.store.Shared() {
		return r.Current(), nil
	}
	return r.catchUp(ctx)
}

func (r *Repository) catchUp(ctx context.Context) (*View, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	head, err := r.store.Head(ctx)
	if err != nil {
		return nil, fmt.Errorf("read from etcd: %w", err)
	}
	return r.Await(ctx, func(v *View) bool { return v.head >= head })
}

// Await returns the first view for which done holds, or the latest one. Once ctx has ended, its error comes with either.
func (r *Repository) Await(ctx context.Context, done func(*View) bool) (*View, error) {
	for {
		r.mu.RLock()
		view, changed := r.view, r.changed
		r.mu.RUnlock()
		if done(view) || ctx.Err() != nil {
			return view, ctx.Err()
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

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
		tx := &Tx{View: r.fork(), written: map[string]*Record{}}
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
	}
	return err
}

func encode(record *Record) (store.Entry, error) {
	value, err := json.Marshal(record)
	return store.Entry{Key: record.ID.Key(), Value: value}, err
}

// Tx is a transaction. Its view shows its own writes.
type Tx struct {
	*View
	written map[string]*Record
}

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
