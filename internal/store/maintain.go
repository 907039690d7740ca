package store

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// History is kept for one to two intervals, as Kubernetes' own compactor keeps it.
const maintenanceInterval = 5 * time.Minute

// Maintain compacts etcd for all clusters, which may not do so themselves, until ctx ends.
func (s *Store) Maintain(ctx context.Context) {
	var previous int64
	for {
		revision, err := s.maintain(ctx, previous)
		if err == nil {
			previous = revision
		} else if ctx.Err() == nil {
			slog.Warn("could not maintain etcd", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(maintenanceInterval):
		}
	}
}

func (s *Store) maintain(ctx context.Context, compactTo int64) (int64, error) {
	if compactTo > 0 {
		if _, err := s.client.Compact(ctx, compactTo); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return 0, err
		}
		if s.embedded != nil {
			if err := s.embedded.renewCertificate(); err != nil {
				return 0, err
			}
		}
	}
	reply, err := s.client.Get(ctx, formatKey)
	if err != nil {
		return 0, err
	}
	return reply.Header.Revision, nil
}
