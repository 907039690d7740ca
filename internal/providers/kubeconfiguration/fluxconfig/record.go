package fluxconfig

import (
	"context"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/kube"
)

// Recorder copies what one cluster says into its configurations.
type Recorder struct {
	*Service
	id      arm.ID
	cluster *kube.Cluster
	// converted saves converting an object again that has not changed.
	converted map[*unstructured.Unstructured]arm.Doc
	// shown is what each FluxConfig has been told, by its record's uid.
	shown map[string]string
}

// NewRecorder makes a recorder, for use by one goroutine.
func (s *Service) NewRecorder(id arm.ID, cluster *kube.Cluster) *Recorder {
	return &Recorder{Service: s, id: id, cluster: cluster}
}

func (s *Recorder) snapshot(objects []*unstructured.Unstructured) snapshot {
	all, converted := snapshot{}, map[*unstructured.Unstructured]arm.Doc{}
	for _, o := range objects {
		if converted[o] = s.converted[o]; converted[o] == nil {
			converted[o] = arm.Doc{
				"metadata": arm.Value(map[string]any{"generation": o.GetGeneration(), "labels": o.GetLabels()}),
				"suspend":  isSuspended(o), "status": arm.Value(o.Object["status"]),
			}
		}
		all[objectID{o.GetKind(), o.GetNamespace(), o.GetName()}] = converted[o]
	}
	s.converted = converted
	return all
}

// Record updates each configuration that the cluster has, and may ask for one to be written again.
func (s *Recorder) Record(ctx context.Context, found []*unstructured.Unstructured, restore bool) {
	objects, shown := s.snapshot(found), map[string]string{}
	defer func() { s.shown = shown }()
	for _, seen := range Of(s.Repository.Current(), s.id) {
		if len(resource.Peek[state](seen).Written) == 0 || seen.Deleting {
			continue
		}
		r := objects.report(seen)
		// A FluxConfig that is missing, or cannot be written now, is tried again with the next change.
		summary := r.state + r.problem + r.revision
		if !seen.Is(fluxType) || s.shown[seen.UID] == summary || showInCluster(ctx, s.cluster, seen, r) == nil {
			shown[seen.UID] = summary
		}
		body, rewrite := show(seen, r), restore && seen.Operation == "" && objects.departs(seen)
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

// InUse reports whether a cluster has configurations that need Flux, of the current type and of the older one.
func InUse(view *resource.View, cluster arm.ID) (current, older bool) {
	for _, record := range Of(view, cluster) {
		if s := resource.Peek[state](record); s.Touched && !s.Released {
			current, older = current || record.Is(fluxType), older || !record.Is(fluxType)
		}
	}
	return current, older
}
