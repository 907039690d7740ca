package store

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Lease keeps one entry in the state for as long as this server is alive, and lets it commit.
type Lease struct {
	store  *Store
	id     clientv3.LeaseID
	key    string
	cancel context.CancelFunc
	lost   chan struct{}
}

// Join writes an entry under a new lease. It replaces any earlier lease on the same key,
// so a server that crashed takes its place back at once.
func (s *Store) Join(ctx context.Context, entry Entry, ttl time.Duration) (*Lease, error) {
	if err := s.checkKey(ctx); err != nil { // an entry under another key would be unreadable to the other servers
		return nil, err
	}
	asked := time.Now()
	grant, err := s.client.Grant(ctx, int64(ttl.Seconds()))
	if err == nil {
		_, err = s.client.Txn(ctx).Then(s.write(entry, clientv3.WithLease(grant.ID)), clientv3.OpPut(headKey, "")).Commit()
	}
	if err != nil {
		return nil, fmt.Errorf("take a lease: %w", err)
	}
	keepAlive, cancel := context.WithCancel(context.WithoutCancel(ctx))
	lease := &Lease{store: s, id: grant.ID, key: entry.Key, cancel: cancel, lost: make(chan struct{})}
	go lease.renew(keepAlive, ttl, asked)
	return lease, nil
}

func (s *Store) checkKey(ctx context.Context) error {
	sample, err := s.client.Get(ctx, statePrefix, clientv3.WithPrefix(), clientv3.WithLimit(8)) // several, since one may be damaged
	if err != nil || len(sample.Kvs) == 0 {
		return err
	}
	for _, kv := range sample.Kvs {
		if _, err := s.cipher.Open(nil, nil, kv.Value, kv.Key); err == nil {
			return nil
		}
	}
	if string(sample.Kvs[0].Key) == headKey { // which holds nothing, and sorts last
		return nil
	}
	return ErrWrongKey
}

// renew gives the lease up well before etcd would end it, so that this server has stopped its
// children by the time another takes over.
func (l *Lease) renew(ctx context.Context, ttl time.Duration, renewed time.Time) {
	defer close(l.lost)
	for time.Since(renewed) < ttl*3/4 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(ttl / 16):
		}
		asked := time.Now()
		attempt, cancel := context.WithTimeout(ctx, min(ttl/5, ttl*3/4-time.Since(renewed)))
		if _, err := l.store.client.KeepAliveOnce(attempt, l.id); err == nil {
			renewed = asked
		}
		cancel()
	}
}

// Lost is closed when the lease can no longer be relied on.
func (l *Lease) Lost() <-chan struct{} { return l.lost }

// Release ends the lease now, so that other servers need not wait for it.
func (l *Lease) Release() {
	l.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = l.store.client.Revoke(ctx, l.id) // unreachable etcd ends it by itself
}
