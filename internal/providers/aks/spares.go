package aks

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
)

// spares keeps control planes started for the next creates. A spare is a record of its own, with keys and
// content that no cluster has had; a create takes it over in its own transaction.
type spares struct {
	service *Service
	// shape is that of the latest create, which is the best guess at the next.
	shape atomic.Pointer[controlplane.Shape]
}

func newSpares(service *Service) *spares {
	s := &spares{service: service}
	s.want(controlplane.Shape{Version: service.offer(service.CreateReal).defaultVersion(), ServiceCIDRs: defaultServiceCIDR})
	return s
}

func (s *spares) want(shape controlplane.Shape) { s.shape.Store(&shape) }

// take removes and returns the spare that fits and is furthest along, or nil.
func (s *spares) take(tx *resource.Tx, shape controlplane.Shape) (best *resource.Record) {
	for _, spare := range tx.List(spareType, "") {
		if s.fits(spare, shape) && tx.Member(spare.Holder) != nil && (best == nil || clusterOf(spare).Furnished) {
			best = spare
		}
	}
	if best != nil {
		tx.Delete(best.ID)
	}
	return best
}

// fits also asks for today's issuer: the server's address may have changed since the spare was made.
func (s *spares) fits(spare *resource.Record, shape controlplane.Shape) bool {
	state := clusterOf(spare)
	return !spare.Deleting && state.Boot.Shape == shape && state.RealNodes == s.service.CreateReal && state.Boot.Issuer == s.service.issuerURL(state.Plane)
}

// keep refills at low priority: one spare at a time, and only while no cluster is being created.
func (s *spares) keep(ctx context.Context) {
	repository := s.service.Repository
	for {
		if _, err := repository.Await(ctx, func(view *resource.View) bool {
			surplus, missing := s.review(view)
			return surplus != nil || missing
		}); err != nil {
			return
		}
		// The client of a create that has just ended is about to fetch credentials and use its cluster.
		select {
		case <-ctx.Done():
			return
		case <-time.After(250 * time.Millisecond):
		}
		if err := repository.Update(ctx, s.adjust); err != nil && ctx.Err() == nil {
			slog.Warn("could not prepare a spare", "cause", err)
		}
	}
}

// review says which spare to drop, or whether to add one now.
func (s *spares) review(view *resource.View) (surplus *resource.Record, missing bool) {
	held := s.service.held(view, spareType)
	if slices.ContainsFunc(held, func(r *resource.Record) bool { return r.Deleting }) {
		return nil, false
	}
	fits := slices.ContainsFunc(held, func(r *resource.Record) bool {
		return s.fits(r, *s.shape.Load())
	})
	if len(held) > s.service.Spares || len(held) == s.service.Spares && len(held) > 0 && !fits {
		return held[0], false
	}
	return nil, len(held) < s.service.Spares &&
		!slices.ContainsFunc(held, func(r *resource.Record) bool { return r.State == resource.Creating }) &&
		!slices.ContainsFunc(s.service.held(view, ClusterType), func(r *resource.Record) bool { return r.State == resource.Creating })
}

func (s *spares) adjust(tx *resource.Tx) error {
	surplus, missing := s.review(tx.View)
	if surplus != nil {
		tx.MarkDeleting(tx.Edit(surplus.ID))
	}
	if !missing {
		return nil
	}
	state, err := s.service.newClusterState(*s.shape.Load())
	if err != nil {
		return err
	}
	spare := resource.NewRecord(arm.ID("/spares/"+state.Plane), spareType, nil)
	spare.Holder, spare.State = s.service.Repository.Self(), resource.Creating
	spare.SetPrivate(state)
	tx.Put(spare)
	return nil
}

func (s *spares) reconcile(ctx context.Context, w *resource.Work) error {
	live, release, err := s.service.host.use(ctx, w.Record.ID, ifRoom)
	if errors.Is(err, errNoRoom) {
		w.Again = 2 * time.Second
		return nil
	}
	if err == nil {
		defer release()
		err = furnishOnce(ctx, w.Record, live)
	}
	if err != nil {
		return err
	}
	w.Again = 10 * time.Second // it may be put to sleep, and there may be room again later
	if w.Record.State == resource.Succeeded {
		return nil
	}
	return w.Update(ctx, func(_ *resource.Tx, spare *resource.Record) error {
		spare.State = resource.Succeeded
		resource.EditPrivate(spare, func(state *clusterState) { state.Furnished = true })
		return nil
	})
}
