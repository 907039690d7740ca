// Package store keeps Aksle's state, and every cluster's content, in etcd.
package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/aksle-dev/aksle/internal/pki"
)

// Format is the version of the layout and meaning of everything stored.
const Format = "1"

// KeySize is the length of the key that encrypts the state.
const KeySize = 32

const (
	rootPrefix  = "/aksle/"
	formatKey   = rootPrefix + "format"
	statePrefix = rootPrefix + "state/"
	// Every commit writes the head, and is guarded by it, so commits form one serial history.
	headKey = statePrefix + "head"
	// etcd allows 128 operations in a transaction by default, and as many again in nested ones.
	opsPerTxn = 64
	// A value may hold a megabyte or two, and a page is in memory all at once.
	pageKeys = 250
)

// Errors that callers tell apart.
var (
	ErrConflict = errors.New("another commit came first")
	ErrFenced   = errors.New("this server's lease has ended")
	ErrTooLarge = errors.New("the change is larger than etcd accepts")
	ErrFull     = errors.New("the store is full")
	ErrWrongKey = errors.New("the stored state was encrypted with another key; see --key-file")
)

// Store is a connection to etcd.
type Store struct {
	client   *clientv3.Client
	cipher   cipher.AEAD
	access   Access
	embedded *embedded // nil with external etcd
	space    atomic.Pointer[Space]
}

// Access says how to reach etcd.
type Access struct {
	Endpoints []string
	// Authority is trusted by etcd for client certificates; it signs ours and each cluster's.
	Authority pki.Pair
	// ServerCA verifies etcd's own certificate.
	ServerCA string
}

// Entry is a key of the state. A nil Value means that the key is deleted.
type Entry struct {
	Key   string
	Value []byte
}

// Batch is the state, or the changes to it, up to a revision.
type Batch struct {
	Entries []Entry
	// Head is the revision of the last commit in the batch, or 0 if it holds none.
	Head     int64
	Revision int64
}

func newCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("use the encryption key: %w", err)
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// checkFormat marks an empty store, and refuses one that a newer release wrote.
func (s *Store) checkFormat(ctx context.Context) error {
	reply, err := s.client.Txn(ctx).If(clientv3.Compare(clientv3.Version(formatKey), "=", 0)).
		Then(clientv3.OpPut(formatKey, Format)).Else(clientv3.OpGet(formatKey)).Commit()
	if err != nil || reply.Succeeded {
		return err
	}
	return CheckFormat(string(reply.Responses[0].GetResponseRange().Kvs[0].Value))
}

// CheckFormat refuses data of a format that this release cannot read.
func CheckFormat(found string) error {
	if found == unfinished {
		return errUnfinished
	}
	if found != Format {
		return fmt.Errorf("the data has format %q and this release reads format %q: use a newer Aksle", found, Format)
	}
	return nil
}

// Close ends the connection, and embedded etcd with it.
func (s *Store) Close() {
	_ = s.client.Close()
	if s.embedded != nil {
		s.embedded.server.Close()
	}
}

// Shared reports whether other servers may write to the store.
func (s *Store) Shared() bool { return s.embedded == nil }

// Load reads the whole state at one revision.
func (s *Store) Load(ctx context.Context) (Batch, error) {
	var batch Batch
	revision, err := s.scan(ctx, statePrefix, 0, func(kv *mvccpb.KeyValue) error {
		s.add(&batch, kv, false)
		return nil
	})
	batch.Revision = revision
	return batch, err
}

// scan visits the keys under a prefix, a page at a time, at a revision (0 for the newest), which it returns.
func (s *Store) scan(ctx context.Context, prefix string, revision int64, visit func(*mvccpb.KeyValue) error) (int64, error) {
	end := clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix))
	for from := prefix; ; {
		page, err := s.client.Get(ctx, from, end, clientv3.WithRev(revision), clientv3.WithLimit(pageKeys))
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", prefix, err)
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
		for _, kv := range page.Kvs {
			if err := visit(kv); err != nil {
				return 0, err
			}
			from = string(kv.Key) + "\x00"
		}
		if !page.More {
			return revision, nil
		}
	}
}

func (s *Store) add(batch *Batch, kv *mvccpb.KeyValue, deleted bool) {
	batch.Revision = max(batch.Revision, kv.ModRevision)
	if string(kv.Key) == headKey {
		batch.Head = kv.ModRevision
		return
	}
	entry := Entry{Key: strings.TrimPrefix(string(kv.Key), statePrefix)}
	if !deleted {
		// Join has seen that the key is right, so what does not open is damaged. It is passed on as empty.
		plain, _ := s.cipher.Open(nil, nil, kv.Value, kv.Key)
		entry.Value = append([]byte{}, plain...)
	}
	batch.Entries = append(batch.Entries, entry)
}

// Watch passes on each change after a revision, until ctx ends or the history is no longer there.
func (s *Store) Watch(ctx context.Context, after int64, apply func(Batch)) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	for reply := range s.client.Watch(ctx, statePrefix, clientv3.WithPrefix(), clientv3.WithRev(after+1)) {
		if err := reply.Err(); err != nil {
			return err
		}
		var batch Batch
		for _, event := range reply.Events {
			s.add(&batch, event.Kv, event.Type == clientv3.EventTypeDelete)
		}
		apply(batch)
	}
	return errors.New("the watch ended")
}

// Head returns the revision of the newest commit.
func (s *Store) Head(ctx context.Context) (int64, error) {
	reply, err := s.client.Get(ctx, headKey)
	if err != nil || len(reply.Kvs) == 0 {
		return 0, err
	}
	return reply.Kvs[0].ModRevision, nil
}

// Commit writes entries at one instant, provided that the newest commit is still head and the lease
// still stands. It returns the new head.
func (s *Store) Commit(ctx context.Context, lease *Lease, head int64, entries []Entry) (int64, error) {
	ops := []clientv3.Op{clientv3.OpPut(headKey, "")}
	for chunk := range slices.Chunk(entries, opsPerTxn) {
		var nested []clientv3.Op
		for _, entry := range chunk {
			nested = append(nested, s.write(entry))
		}
		ops = append(ops, clientv3.OpTxn(nil, nested, nil))
	}
	held := clientv3.Compare(clientv3.LeaseValue(statePrefix+lease.key), "=", lease.id)
	reply, err := s.client.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(headKey), "=", head), held).
		Then(ops...).Else(clientv3.OpTxn([]clientv3.Cmp{held}, nil, nil)).Commit()
	switch {
	case errors.Is(err, rpctypes.ErrRequestTooLarge), errors.Is(err, rpctypes.ErrTooManyOps):
		return 0, ErrTooLarge
	case status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), "larger than max"): // gRPC's own limit
		return 0, ErrTooLarge
	case errors.Is(err, rpctypes.ErrNoSpace):
		return 0, ErrFull
	case err != nil:
		return 0, fmt.Errorf("commit: %w", err)
	case reply.Succeeded:
		return reply.Header.Revision, nil
	case reply.Responses[0].GetResponseTxn().Succeeded:
		return 0, ErrConflict
	}
	return 0, ErrFenced
}

func (s *Store) write(entry Entry, options ...clientv3.OpOption) clientv3.Op {
	key := statePrefix + entry.Key
	if entry.Value == nil {
		return clientv3.OpDelete(key)
	}
	return clientv3.OpPut(key, string(s.cipher.Seal(nil, nil, entry.Value, []byte(key))), options...)
}
