package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// History is kept for one to two intervals, as Kubernetes' own compactor keeps it.
	compactionInterval = 5 * time.Minute
	releaseInterval    = 10 * time.Second
	// diskReserve is left for deletions, and for the log files that etcd makes ahead and dies without.
	diskReserve = 256 << 20
	// defaultQuota is etcd's own, for versions that do not report theirs.
	defaultQuota = 2 << 30
	worthFreeing = 256 << 20
)

// Space is how full the store is.
type Space struct {
	// InUse counts content and history. File is the database's size, with its free pages.
	InUse, File, Quota int64
	// DiskFree is -1 for external etcd.
	DiskFree int64
	Alarmed  bool
}

// Full returns an ErrFull that names the cause, when only deletions should still be accepted.
func (s Space) Full() error {
	bytes := func(n int64) string { return humanize.IBytes(uint64(n)) }
	switch {
	case s.DiskFree >= 0 && s.DiskFree < diskReserve:
		return fmt.Errorf("%w: the data folder's disk has %s free, and Aksle needs %s; free some space", ErrFull,
			bytes(s.DiskFree), bytes(diskReserve))
	case s.Alarmed || s.InUse > s.Quota/10*9:
		return fmt.Errorf("%w: etcd holds %s of its quota of %s; delete clusters or their content", ErrFull, bytes(s.InUse), bytes(s.Quota))
	}
	return nil
}

// Space is as last measured, at most a second ago.
func (s *Store) Space() Space {
	if space := s.space.Load(); space != nil {
		return *space
	}
	return Space{Quota: defaultQuota, DiskFree: -1}
}

// Maintain measures, compacts and defragments etcd until ctx ends. Clusters may not do that themselves.
func (s *Store) Maintain(ctx context.Context) {
	m := &maintenance{Store: s}
	for failing := false; ctx.Err() == nil; {
		err := m.pass(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("could not maintain etcd", "cause", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

type maintenance struct {
	*Store
	// mark is the revision up to which the next regular compaction goes.
	mark     int64
	markedAt time.Time
	// compactedAt is the size in use when history was last dropped for want of space.
	compactedAt int64
	releasedAt  time.Time
}

func (m *maintenance) pass(ctx context.Context) error {
	space, revision, err := m.measure(ctx)
	if err != nil {
		return err
	}
	m.space.Store(&space)
	if m.embedded != nil && time.Since(m.releasedAt) > releaseInterval {
		m.embedded.releasePages()
		m.releasedAt = time.Now()
	}
	// History alone can fill the store, when a cluster rewrites large objects quickly.
	m.compactedAt = min(m.compactedAt, space.InUse)
	pressed := space.Alarmed || space.InUse > space.Quota/10*9 || space.InUse > m.compactedAt+space.Quota/8
	if due := time.Since(m.markedAt) > compactionInterval; pressed || due {
		if pressed {
			m.mark, m.compactedAt = revision, space.InUse
		}
		if err := m.compact(ctx); err != nil {
			return err
		}
		m.mark, m.markedAt = revision, time.Now()
	}
	waste := space.File - space.InUse
	if worthIt := waste > min(worthFreeing, space.Quota/8) && (waste > space.InUse || space.Alarmed); worthIt &&
		(space.DiskFree < 0 || space.DiskFree > space.InUse+diskReserve/2) {
		return m.defragment(ctx)
	}
	if space.Alarmed && space.File < space.Quota/10*9 {
		_, err = m.client.AlarmDisarm(ctx, &clientv3.AlarmMember{})
	}
	return err
}

func (m *maintenance) measure(ctx context.Context) (space Space, revision int64, err error) {
	space = Space{Quota: defaultQuota, DiskFree: -1}
	if m.embedded != nil {
		if space.DiskFree, err = m.embedded.diskFree(); err != nil {
			return space, 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// Through the client's own connection, which finds a live member and costs no handshake.
	status, err := etcdserverpb.NewMaintenanceClient(m.client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil {
		return space, 0, err
	}
	space.InUse, space.File = status.DbSizeInUse, status.DbSize
	space.Alarmed = slices.ContainsFunc(status.Errors, func(text string) bool {
		return strings.Contains(text, etcdserverpb.AlarmType_NOSPACE.String())
	})
	if status.DbSizeQuota > 0 {
		space.Quota = status.DbSizeQuota
	}
	return space, status.Header.Revision, nil
}

func (m *maintenance) compact(ctx context.Context) error {
	if m.mark == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := m.client.Compact(ctx, m.mark, clientv3.WithCompactPhysical()); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return err
	}
	if m.embedded != nil {
		return m.embedded.renewCertificate()
	}
	return nil
}

// defragment takes one member at a time, since each pauses meanwhile.
func (m *maintenance) defragment(ctx context.Context) (err error) {
	for _, endpoint := range m.access.Endpoints {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		_, failed := m.client.Defragment(ctx, endpoint)
		err = errors.Join(err, failed)
		cancel()
	}
	return err
}
