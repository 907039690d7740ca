package kubeconfiguration

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/notice"
)

// recordNotices gives the cluster's resource the notices of its Flux objects. Those of an object that has gone stay,
// since a rehearsal is read after its end.
func (s *session) recordNotices(ctx context.Context, objects []*unstructured.Unstructured) {
	current := map[string][]notice.Notice{}
	for _, object := range objects {
		current[flux.Subject(object)] = flux.Notices(object)
	}
	outdated := func(stored notice.Notice) bool {
		now, exists := current[stored.Subject]
		return exists && !slices.ContainsFunc(now, func(n notice.Notice) bool { return n.Kind == stored.Kind })
	}
	retract := false
	for _, stored := range s.Repository.Current().NoticesOf(s.id) {
		s.noticed[stored.Notice], retract = true, retract || outdated(stored.Notice)
	}
	all := slices.Concat(slices.Collect(maps.Values(current))...)
	fresh := slices.DeleteFunc(slices.Clone(all), func(n notice.Notice) bool { return s.noticed[n] })
	if (retract || len(fresh) > 0) && s.Repository.Update(ctx, func(tx *resource.Tx) error {
		tx.Retract(s.id, outdated)
		tx.Notify(s.id, fresh...)
		return nil
	}) != nil {
		return // The next round tries again.
	}
	clear(s.noticed)
	for _, n := range all {
		s.noticed[n] = true
	}
}
