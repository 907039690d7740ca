package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/process"
)

// ApplyAll brings the objects that differ into line, once all have passed a dry run.
// It returns what differed, and what has been written, the latter also with an error.
func (c *Cluster) ApplyAll(
	ctx context.Context, objects []*unstructured.Unstructured, fieldOwner string, options ssa.ApplyOptions,
) (*ssa.ChangeSet, []*unstructured.Unstructured, error) {
	held := &batch{Client: c.Client, cluster: c}
	manager := ssa.NewResourceManager(held, nil, ssa.Owner{Field: fieldOwner})
	sort.Sort(ssa.SortableUnstructureds(objects))
	// The library's own ApplyAll starts goroutines in which a panic could not be caught.
	changes := &ssa.ChangeSet{Entries: make([]ssa.ChangeSetEntry, len(objects))}
	if err := cmp.Or(each(objects, func(i int, object *unstructured.Unstructured) error {
		ssautils.RemoveCABundleFromCRD(object)
		change, err := manager.Apply(ctx, object, options)
		if err == nil {
			changes.Entries[i] = *change
		}
		return err
	})...); err != nil {
		return nil, nil, err
	}
	written, err := held.send(ctx, fieldOwner)
	return changes, written, err
}

// each works on several objects at once, and returns the outcome for each. A panic fails only its own object.
func each(objects []*unstructured.Unstructured, work func(int, *unstructured.Unstructured) error) []error {
	outcomes := make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, object := range objects {
		group.Go(func() error {
			outcomes[i] = process.Guarded(func() error { return work(i, object) })
			return nil
		})
	}
	_ = group.Wait() // The outcomes have the errors.
	return outcomes
}

// batch holds back the applies that Flux's library sends, until every object has passed its dry run.
type batch struct {
	client.Client
	cluster *Cluster

	mu      sync.Mutex
	objects []*unstructured.Unstructured
}

func (b *batch) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	held, ok := object.(*unstructured.Unstructured)
	if !ok || patch.Type() != types.ApplyPatchType || len(new(client.PatchOptions).ApplyOptions(options).DryRun) > 0 {
		return b.Client.Patch(ctx, object, patch, options...)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects = append(b.objects, held)
	return nil
}

// Delete waits, because the library deletes only to make room for a replacement.
func (b *batch) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	if err := b.Client.Delete(ctx, object, options...); err != nil {
		return err
	}
	return b.cluster.AwaitGone(ctx, []*unstructured.Unstructured{object.(*unstructured.Unstructured)})
}

// send keeps the order of kinds, and applies the objects of one kind side by side.
func (b *batch) send(ctx context.Context, fieldOwner string) (written []*unstructured.Unstructured, err error) {
	sort.Sort(ssa.SortableUnstructureds(b.objects))
	for rest := b.objects; len(rest) > 0 && err == nil; {
		n := slices.IndexFunc(rest, func(o *unstructured.Unstructured) bool { return o.GetKind() != rest[0].GetKind() })
		if n < 0 {
			n = len(rest)
		}
		for i, failure := range each(rest[:n], func(_ int, object *unstructured.Unstructured) error {
			return b.cluster.applyAs(ctx, fieldOwner, object.DeepCopy())
		}) {
			if failure == nil {
				written = append(written, rest[i])
			} else if err == nil {
				err = fmt.Errorf("apply %s: %w", ssautils.FmtUnstructured(rest[i]), failure)
			}
		}
		rest = rest[n:]
	}
	return written, err
}
