package fluxconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

const (
	// firstVerdict is how long a write waits, so that its result usually shows a state other than Pending.
	firstVerdict = 10 * time.Second
	// pruneTimeout is how long a deletion waits for what a configuration applied to go.
	pruneTimeout = 10 * time.Minute
)

var notReconciled = arm.NewRule("flux-not-reconciled", 200, "ConfigurationOperationFailed", arm.Inferred,
	"With `waitForReconciliation`, a Flux configuration is not compliant in time; or a deleted one cannot be pruned.")

var objectRefused = arm.NewRule("flux-object-refused", 200, "ConfigurationOperationFailed", arm.Inferred,
	"Flux's resource definitions refuse an object that a configuration stands for.")

// fluxGroups ends the names of all Flux's API groups.
const fluxGroups = ".toolkit.fluxcd.io"

// deploy writes a configuration's objects into the cluster.
func (s *Service) deploy(ctx context.Context, w *resource.Work) error {
	// A server that takes the record over must not wake the cluster for nothing, nor carry out a create that has failed.
	own := resource.Peek[state](w.Record)
	if w.Record.Operation == "" && (len(own.Written) > 0 || w.Record.State != resource.Succeeded && !own.Touched) {
		return nil
	}
	p, err := planOf(w.Record)
	if err != nil {
		return err
	}
	cluster, err := s.Touch(ctx, w)
	if err != nil {
		return err
	}
	if err := s.SetUpFlux(ctx, w.Record.ID.Parent(), cluster); err != nil {
		return err
	}
	written, err := p.write(ctx, cluster)
	if err != nil {
		return err
	}
	if err := w.Update(ctx, func(_ *resource.Tx, record *resource.Record) error {
		resource.EditPrivate(record, func(s *state) { s.Written, s.Layout = written, layout })
		return nil
	}); err != nil || w.Record.Operation == "" {
		return err
	}
	return s.awaitVerdict(ctx, w)
}

// write returns the generation of each Flux object.
func (p *plan) write(ctx context.Context, cluster *kube.Cluster) (map[string]int64, error) {
	if err := p.account.Grant(ctx, cluster); err != nil {
		return nil, err
	}
	// Nothing is pruned for a write that then fails.
	for _, object := range p.objects {
		if _, err := cluster.DryRun().Put(ctx, object); apierrors.IsInvalid(err) {
			return nil, objectRefused.Refuse("", "The cluster refuses one of the configuration's objects: %v.", err)
		}
	}
	// A renamed kustomization prunes before its successor applies, or it could take the successor's objects with it.
	stale, err := p.remove(ctx, cluster, p.objects)
	if err != nil {
		return nil, err
	}
	pruning, cancel := context.WithTimeout(ctx, firstVerdict)
	defer cancel()
	_ = cluster.AwaitGone(pruning, stale) // One that is stuck must not hold up the rest.
	written := map[string]int64{}
	for _, object := range p.objects {
		applied, err := cluster.Put(ctx, object)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(applied.GroupVersionKind().Group, fluxGroups) {
			written[objectKey(object)] = applied.GetGeneration()
		}
	}
	return written, nil
}

// remove deletes the configuration's objects other than those to keep, and returns them.
func (p *plan) remove(ctx context.Context, cluster *kube.Cluster, keep []client.Object) ([]*unstructured.Unstructured, error) {
	var removed []*unstructured.Unstructured
	for _, kind := range []schema.GroupVersionKind{
		kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind), sourcev1.GroupVersion.WithKind(sourcev1.GitRepositoryKind),
		sourcev1.GroupVersion.WithKind(sourcev1.BucketKind), sourcev1.GroupVersion.WithKind(sourcev1.OCIRepositoryKind),
		corev1.SchemeGroupVersion.WithKind("Secret"), fluxConfigKind,
	} {
		objects, err := cluster.ListKind(ctx, kind, client.InNamespace(p.account.Namespace), client.MatchingLabels{ownerLabel: p.name})
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if slices.ContainsFunc(keep, func(kept client.Object) bool { return objectKey(kept) == kind.Kind+"/"+object.GetName() }) {
				continue
			}
			if err := cluster.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("delete %s %s: %w", kind.Kind, object.GetName(), err)
			}
			removed = append(removed, object)
		}
	}
	return removed, nil
}

// awaitVerdict fails an operation only if the configuration asks to be reconciled first.
func (s *Service) awaitVerdict(ctx context.Context, w *resource.Work) error {
	limit, strict := firstVerdict, w.Record.Body.Bool("properties.waitForReconciliation")
	if strict {
		limit, _ = waitDuration(w.Record.Body) // It has been admitted.
	}
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var body arm.Doc
	_, err := s.Repository.Await(waiting, func(v *resource.View) bool {
		if record := v.Get(w.Record.ID); record != nil {
			body = record.Body
		}
		state := body.Text("properties.complianceState")
		return state == compliant || state == suspended || state == nonCompliant && !strict
	})
	if err != nil && strict {
		return notReconciled.Refuse("",
			"After %s the configuration is %s. %s", limit, body.Text("properties.complianceState"), body.Text("properties.errorMessage"))
	}
	return ctx.Err()
}

// withdraw removes a deleted configuration's objects, which prune what they applied if they are set to.
func (s *Service) withdraw(ctx context.Context, w *resource.Work) error {
	p, err := planOf(w.Record)
	if err != nil {
		return err
	}
	return s.Undo(ctx, w, func(ctx context.Context, cluster *kube.Cluster) error {
		removed, err := p.remove(ctx, cluster, nil)
		if err != nil {
			return err
		}
		if err := awaitPruned(ctx, cluster, removed, resource.Peek[state](w.Record).Forced); err != nil {
			return err
		}
		last := false
		if err := w.Update(ctx, func(tx *resource.Tx, record *resource.Record) error {
			resource.EditPrivate(record, func(s *state) { s.Released = true })
			last = !slices.ContainsFunc(Of(tx.View, record.ID.Parent()), func(other *resource.Record) bool {
				theirs := resource.Peek[state](other)
				return accountOf(other) == p.account && theirs.Touched && !theirs.Released
			})
			return nil
		}); err != nil {
			return err
		}
		if last {
			err = errors.Join(p.account.Revoke(ctx, cluster), p.suspendLeftovers(ctx, cluster))
		}
		return errors.Join(err, s.SetUpFlux(ctx, w.Record.ID.Parent(), cluster))
	})
}

func awaitPruned(ctx context.Context, cluster *kube.Cluster, removed []*unstructured.Unstructured, forced bool) error {
	limit := pruneTimeout
	if forced {
		limit = oncluster.ForcedPatience / 2
	}
	pruning, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := cluster.AwaitGone(pruning, removed)
	if err == nil || pruning.Err() == nil || ctx.Err() != nil {
		return err
	}
	if !forced {
		return notReconciled.Refuse("",
			"What the configuration applied could not be pruned: %v. Delete it with forceDelete=true to leave that behind.", err)
	}
	for _, object := range removed {
		if err := cluster.SetFinalizer(ctx, object, flux.Finalizer, false); err != nil {
			return err
		}
	}
	return nil
}

// suspendLeftovers stops the Flux objects that a tenant left behind. Once the
// namespace is no tenant's, they could otherwise run with greater rights.
func (p *plan) suspendLeftovers(ctx context.Context, cluster *kube.Cluster) error {
	if p.account.ClusterWide {
		return nil
	}
	for _, kind := range []schema.GroupVersionKind{
		kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind), helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind),
	} {
		objects, err := cluster.ListKind(ctx, kind, client.InNamespace(p.account.Namespace))
		if err != nil {
			return err
		}
		for _, object := range objects {
			suspend := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"suspend":true}}`))
			if err := cluster.Patch(ctx, object, suspend); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("suspend %s %s: %w", kind.Kind, object.GetName(), err)
			}
		}
	}
	return nil
}
