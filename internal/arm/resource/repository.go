package resource

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/store"
)

const storeTimeout = 10 * time.Second

// Repository mirrors all records in memory, and changes them in serial transactions.
type Repository struct {
	store *store.Store
	lease *store.Lease
	self  string

	writing chan struct{}
	// open is the group that is not committed yet, if any.
	open *group
	// sent is the latest group that went to the store, whose records need no decoding when they come back.
	sent     atomic.Pointer[group]
	applying sync.Mutex
	// behind is set while the mirror has lost its watch.
	behind  atomic.Bool
	notices pendingNotices

	mu          sync.RWMutex
	view        *View
	changed     chan struct{}
	subscribers []func(old, updated *Record)
}

// Open joins the store as a member, loads all records, and follows their changes until ctx ends.
func Open(ctx context.Context, s *store.Store, self Member, ttl time.Duration) (*Repository, error) {
	entry, _, err := encode(self.record())
	if err != nil {
		return nil, err
	}
	lease, err := s.Join(ctx, entry, ttl)
	if err != nil {
		return nil, err
	}
	r := &Repository{
		store: s, lease: lease, self: self.ID, writing: make(chan struct{}, 1), view: newView(), changed: make(chan struct{}),
	}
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

// Following reports whether the mirror is keeping up with the store.
func (r *Repository) Following() bool { return !r.behind.Load() }

func (r *Repository) follow(ctx context.Context, revision int64) {
	for {
		r.behind.Store(false)
		err := r.store.Watch(ctx, revision, r.apply)
		for err != nil {
			r.behind.Store(true)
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
	r.apply(batch)
	return batch.Revision, nil
}

func (r *Repository) apply(batch store.Batch) {
	r.applying.Lock()
	defer r.applying.Unlock()
	before, view := r.Current(), r.fork()
	view.head, view.memo = max(view.head, batch.Head), &sync.Map{}
	for i, record := range r.recordsOf(batch.Entries) {
		if record == nil {
			view.remove(arm.ID(batch.Entries[i].Key))
		} else {
			view.put(record)
		}
	}
	r.mu.Lock()
	r.view = view
	close(r.changed)
	r.changed = make(chan struct{})
	subscribers := r.subscribers
	r.mu.Unlock()

	for _, entry := range batch.Entries {
		old, updated := before.Get(arm.ID(entry.Key)), view.Get(arm.ID(entry.Key))
		if old == nil && updated == nil {
			continue
		}
		for _, notify := range subscribers {
			_ = Contain(arm.ID(entry.Key), func() error { notify(old, updated); return nil }) // it has been logged
		}
	}
}

// recordsOf decodes entries, on all cores if they are many. A deletion gives nil.
func (r *Repository) recordsOf(entries []store.Entry) []*Record {
	records, sent := make([]*Record, len(entries)), r.sent.Load()
	const share = 100
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(entries), func(i int) {
		switch entry := entries[i]; {
		case entry.Value == nil:
		case sent != nil && len(entry.Value) > 0 && bytes.Equal(sent.entries[entry.Key].Value, entry.Value):
			records[i] = sent.view.Get(arm.ID(entry.Key))
		default:
			records[i] = decodeOrStandIn(entry)
		}
	}, workqueue.WithChunkSize(share))
	return records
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
