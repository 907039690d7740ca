package fluxconfig

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Record updates each configuration that the cluster has, and may ask for one to be written again.
func (s *Service) Record(ctx context.Context, cluster arm.ID, found []*unstructured.Unstructured, restore bool) {
	objects := newSnapshot(found)
	for _, seen := range Of(s.Repository.Current(), cluster) {
		if len(resource.Peek[state](seen).Written) == 0 || seen.Deleting {
			continue
		}
		body, rewrite := show(seen, objects.report(seen)), restore && seen.Operation == "" && objects.departs(seen)
		if body == nil && !rewrite {
			continue
		}
		err := s.Repository.Update(ctx, func(tx *resource.Tx) error {
			// If the record has changed since, that change brings us here again.
			if tx.Get(seen.ID) != seen {
				return nil
			}
			record := tx.Edit(seen.ID)
			if body != nil {
				record.Body = body
			}
			if rewrite {
				resource.EditPrivate(record, func(s *state) { s.Written = nil })
				record.Generation++
			}
			return nil
		})
		if err != nil && ctx.Err() == nil {
			slog.Warn("could not record a configuration's status", "id", seen.ID, "cause", err)
		}
	}
}

// ShortestInterval is how often a cluster's configurations have something to do.
func ShortestInterval(view *resource.View, cluster arm.ID) time.Duration {
	// Objects that no configuration wrote have intervals that we cannot see from here.
	every := defaultSeconds * time.Second
	for _, record := range Of(view, cluster) {
		p, _ := planOf(record) // It has been admitted.
		for _, object := range p.objects {
			if timed, ok := object.(interface{ GetRequeueAfter() time.Duration }); ok && !p.suspend {
				every = min(every, timed.GetRequeueAfter())
			}
		}
	}
	return every
}

// Tenants lists the namespaces of a cluster's namespace-scoped configurations.
func Tenants(view *resource.View, cluster arm.ID) (namespaces []string) {
	for _, record := range Of(view, cluster) {
		if account := accountOf(record); !account.ClusterWide {
			namespaces = append(namespaces, account.Namespace)
		}
	}
	return namespaces
}
