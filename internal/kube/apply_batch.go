package kube

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ApplyAll brings the objects that differ into line, once all have passed a dry run.
// It returns what differed, and what has been written, the latter also with an error.
func (c *Cluster) ApplyAll(
	ctx context.Context, objects []*unstructured.Unstructured, fieldOwner string, options ssa.ApplyOptions,
) (*ssa.ChangeSet, []*unstructured.Unstructured, error) {
	held := &batch{Client: c.Client}
	manager := ssa.NewResourceManager(held, nil, ssa.Owner{Field: fieldOwner})
	manager.SetConcurrency(concurrency)
	changes, err := manager.ApplyAll(ctx, objects, options)
	if err != nil {
		return nil, nil, err
	}
	written, err := held.send(ctx, fieldOwner)
	return changes, written, err
}

// batch holds back the applies that Flux's library would send one at a time,
// each waiting for etcd's disk and perhaps a tunnel.
type batch struct {
	client.Client
	objects []*unstructured.Unstructured
}

func (b *batch) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	held, ok := object.(*unstructured.Unstructured)
	if !ok || patch.Type() != types.ApplyPatchType || len(new(client.PatchOptions).ApplyOptions(options).DryRun) > 0 {
		return b.Client.Patch(ctx, object, patch, options...)
	}
	b.objects = append(b.objects, held)
	return nil
}

// send keeps the order of kinds, and applies the objects of one kind side by side.
func (b *batch) send(ctx context.Context, fieldOwner string) ([]*unstructured.Unstructured, error) {
	written := make([]*unstructured.Unstructured, len(b.objects))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, object := range b.objects {
		if i > 0 && object.GetKind() != b.objects[i-1].GetKind() && group.Wait() != nil {
			break
		}
		group.Go(func() error {
			err := b.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner(fieldOwner), client.ForceOwnership)
			if err != nil {
				return fmt.Errorf("apply %s: %w", ssautils.FmtUnstructured(object), err)
			}
			written[i] = object
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(written, func(o *unstructured.Unstructured) bool { return o == nil }), err
}
