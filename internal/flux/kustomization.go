package flux

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/flux/expr"
	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/kube"
)

// DefaultNamespaceAnnotation, on a Kustomization, names the namespace of those
// of its objects that need one and have none.
const DefaultNamespaceAnnotation = "aksle.dev/default-namespace"

func reconcileKustomization(ctx context.Context, p *pass, k *kustomizev1.Kustomization) (time.Duration, error) {
	err := p.deploy(ctx, k)
	if err != nil {
		return retryAfter(err, k.GetRetryInterval()), err
	}
	return k.Spec.Interval.Duration, nil
}

func (p *pass) deploy(ctx context.Context, k *kustomizev1.Kustomization) error {
	spec := k.Spec
	if err := unsupported(map[string]bool{"spec.kubeConfig": spec.KubeConfig != nil}); err != nil {
		return err
	}
	judges, err := expr.Judges(spec.HealthCheckExprs)
	if err != nil {
		return because(meta.InvalidCELExpressionReason, err)
	}
	artifact, err := p.artifact(ctx, spec.SourceRef.Kind, spec.SourceRef.Namespace, spec.SourceRef.Name)
	if err != nil {
		return err
	}
	caughtUp := func(o object) bool {
		other, ok := o.(*kustomizev1.Kustomization)
		return ok && (sourceOf(other) != sourceOf(k) || other.Status.LastAppliedRevision == artifact.Revision)
	}
	for _, d := range spec.DependsOn {
		if err := p.checkDependency(ctx, dependency(d), caughtUp); err != nil {
			return err
		}
	}
	p.hold()
	isNew := k.Status.LastAttemptedRevision != artifact.Revision || k.Status.ObservedGeneration != k.Generation
	k.Status.LastAttemptedRevision = artifact.Revision

	objects, err := p.objectsOf(ctx, k, artifact)
	if err != nil {
		return because(meta.BuildFailedReason, err)
	}
	work, cancel := context.WithTimeout(ctx, timeoutOf(k))
	defer cancel()
	if err := p.applyAndPrune(work, k, objects); err != nil {
		return err
	}
	// The inventory is saved before the wait, which may be long or cut short.
	if isNew {
		err = p.progress(ctx, "Checking the health of revision "+artifact.Revision)
	} else {
		err = p.save(ctx, false)
	}
	if err != nil {
		return err
	}
	if err := p.checkHealth(k, objects, judges); err != nil {
		return err
	}
	k.Status.LastAppliedRevision = artifact.Revision
	p.succeed(meta.ReconciliationSucceededReason, "Applied revision: "+artifact.Revision)
	return nil
}

func sourceOf(k *kustomizev1.Kustomization) key {
	return key{k.Spec.SourceRef.Kind, cmp.Or(k.Spec.SourceRef.Namespace, k.Namespace), k.Spec.SourceRef.Name}
}

func timeoutOf(k *kustomizev1.Kustomization) time.Duration { return min(k.GetTimeout(), maxTimeout) }

func ownerLabels(k *kustomizev1.Kustomization) map[string]string {
	group := kustomizev1.GroupVersion.Group
	return map[string]string{group + "/name": k.Name, group + "/namespace": k.Namespace}
}

func (p *pass) applyAndPrune(ctx context.Context, k *kustomizev1.Kustomization, objects []*unstructured.Unstructured) error {
	actor, err := p.actor(k.Spec.ServiceAccountName)
	if err != nil {
		return err
	}
	if err := p.guardRealValues(ctx, actor, objects); err != nil {
		return err
	}
	// The field manager is Flux's, so that Flux can take over the objects.
	options := kube.ApplyOptions{
		Owner: setup.KustomizeController, Force: k.Spec.Force, DefaultNamespace: k.Annotations[DefaultNamespaceAnnotation],
	}
	before := inventoryOf(k)
	applied, err := actor.ApplyInStages(ctx, objects, options)
	// Until pruning has succeeded, the inventory keeps everything that may exist.
	all := maps.Clone(before)
	maps.Copy(all, applied)
	k.Status.Inventory = inventoryStatus(all)
	if err != nil {
		return err
	}
	if k.Spec.Prune {
		maps.DeleteFunc(before, func(id, _ string) bool { return applied[id] != "" })
		if _, err := actor.Prune(ctx, before, ownerLabels(k)); err != nil {
			return because(meta.PruneFailedReason, err)
		}
	}
	k.Status.Inventory = inventoryStatus(applied)
	return nil
}

// isSelf spots a Kustomization among its own objects, which must not wait for itself.
func (p *pass) isSelf(o *unstructured.Unstructured) bool {
	return p.key == key{o.GetKind(), o.GetNamespace(), o.GetName()}
}

func finalizeKustomization(ctx context.Context, p *pass, k *kustomizev1.Kustomization) error {
	policy := k.GetDeletionPolicy()
	if policy == kustomizev1.DeletionPolicyOrphan || policy == kustomizev1.DeletionPolicyMirrorPrune && !k.Spec.Prune {
		return nil
	}
	actor, err := p.actor(k.Spec.ServiceAccountName)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(k))
	defer cancel()
	deleted, err := actor.Prune(ctx, inventoryOf(k), ownerLabels(k))
	if err == nil {
		// Flux objects have cleaning up of their own to do, and need the engine and the account for it.
		err = p.engine.cluster.AwaitGone(ctx, slices.DeleteFunc(deleted, func(o *unstructured.Unstructured) bool {
			return p.isSelf(o) || policy != kustomizev1.DeletionPolicyWaitForTermination && !slices.Contains(o.GetFinalizers(), Finalizer)
		}))
	}
	return because(meta.PruneFailedReason, p.unlessAbandoned(ctx, k.Spec.ServiceAccountName, err))
}

func inventoryOf(k *kustomizev1.Kustomization) kube.Inventory {
	all := kube.Inventory{}
	if k.Status.Inventory != nil {
		for _, entry := range k.Status.Inventory.Entries {
			all[entry.ID] = entry.Version
		}
	}
	return all
}

func inventoryStatus(i kube.Inventory) *kustomizev1.ResourceInventory {
	status := &kustomizev1.ResourceInventory{Entries: []kustomizev1.ResourceRef{}}
	for _, id := range slices.Sorted(maps.Keys(i)) {
		status.Entries = append(status.Entries, kustomizev1.ResourceRef{ID: id, Version: i[id]})
	}
	return status
}
