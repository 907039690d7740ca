package flux

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	rbacv1 "k8s.io/api/rbac/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/aksle-dev/aksle/internal/flux/expr"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/notice"
)

// patience is how long a wait lasts before it says what it may be waiting for in vain.
const patience = 2 * time.Second

func (p *pass) checkHealth(
	k *kustomizev1.Kustomization, applied []*unstructured.Unstructured, judges map[schema.GroupKind]expr.Judge,
) error {
	watch := &kube.Watch{Judges: judges}
	if watch.Pending = p.watched(k, applied, judges); len(watch.Pending) == 0 {
		p.clearCondition(meta.HealthyCondition)
		return nil
	}
	var err error
	if watch.Cluster, err = p.actor(k.Spec.ServiceAccountName); err != nil {
		return err
	}
	// The wait is cut into intervals, with an apply between them: drift may be what keeps an object unhealthy.
	if awaited := fmt.Sprint(k.Generation, k.Status.LastAttemptedRevision); p.awaited != awaited {
		p.awaited, p.awaitedSince = awaited, time.Now()
	}
	deadline := p.awaitedSince.Add(timeoutOf(k))
	ctx, cancel := context.WithTimeout(p.current, max(min(time.Until(deadline), k.Spec.Interval.Duration), time.Second))
	defer cancel()
	err = p.awaitHealth(ctx, k, watch)
	if err != nil && (p.current.Err() != nil || ctx.Err() != nil && time.Now().Before(deadline)) {
		p.wake()
		return errNotYet
	}
	if p.awaited = ""; err == nil {
		delete(p.notes, NoticePrefix+string(notice.NoOperator))
		p.setCondition(meta.HealthyCondition, metav1.ConditionTrue, meta.SucceededReason, "Health check passed")
		return nil
	}
	if ctx.Err() != nil {
		// The cause comes first, since a long list of objects is cut short.
		err = fmt.Errorf("%s%w", p.unattended(watch.Pending), err)
	}
	err = fmt.Errorf("health check failed: %w", err)
	p.setCondition(meta.HealthyCondition, metav1.ConditionFalse, meta.HealthCheckFailedReason, err.Error())
	return because(meta.HealthCheckFailedReason, err)
}

func (p *pass) awaitHealth(ctx context.Context, k *kustomizev1.Kustomization, watch *kube.Watch) error {
	explained := false
	return kube.Poll(ctx, func(ctx context.Context) error {
		unhealthy, cause := watch.Check(ctx), ""
		if unhealthy == nil {
			return nil
		}
		if !explained && time.Since(p.awaitedSince) > patience {
			explained, cause = true, p.unattended(watch.Pending)
		}
		// What was healthy a moment ago and is not now must not go on saying so while we wait.
		if cause != "" || apimeta.IsStatusConditionTrue(k.Status.Conditions, meta.ReadyCondition) {
			return cmp.Or(p.progress(p.current, cause+"Checking the health of revision "+k.Status.LastAttemptedRevision), unhealthy)
		}
		return unhealthy
	})
}

// unattended returns a sentence about an awaited object that nothing here acts on, or "".
func (p *pass) unattended(pending []*unstructured.Unstructured) string {
	for _, object := range pending {
		if k := p.engine.kindOf(object); k != nil && !p.settings.Runs(k.controller) {
			return fmt.Sprintf("Nothing reconciles %s: set %s.enabled=true on the extension. ", ssautils.FmtUnstructured(object), k.controller)
		}
	}
	i := slices.IndexFunc(pending, kube.IsCustom)
	if i < 0 || !p.engine.cluster.IsSimulated(p.current) {
		return ""
	}
	cause := fmt.Sprintf("%s is a custom resource, and no operator runs here to make it ready: simulated nodes run no containers. "+
		"Start the server with --nodes real, or do not wait for it.", ssautils.FmtUnstructured(pending[i]))
	p.note(notice.NoOperator, "%s", cause)
	return cause + " "
}

// watched returns the objects whose health a Kustomization asks for.
func (p *pass) watched(
	k *kustomizev1.Kustomization, applied []*unstructured.Unstructured, judges map[schema.GroupKind]expr.Judge,
) (watched []*unstructured.Unstructured) {
	if k.Spec.Wait {
		return slices.DeleteFunc(slices.Clone(applied), func(o *unstructured.Unstructured) bool {
			return p.isSelf(o) || kube.IsSkipped(o) || isReadyOnceApplied(o) && judges[o.GroupVersionKind().GroupKind()] == nil
		})
	}
	for _, check := range k.Spec.HealthChecks {
		object := &unstructured.Unstructured{}
		object.SetAPIVersion(cmp.Or(check.APIVersion, "apps/v1"))
		object.SetKind(check.Kind)
		object.SetNamespace(check.Namespace)
		object.SetName(check.Name)
		watched = append(watched, object)
	}
	return watched
}

// isReadyOnceApplied knows the common kinds that have no status to ask for.
func isReadyOnceApplied(o *unstructured.Unstructured) bool {
	group := o.GroupVersionKind().Group
	return group == rbacv1.GroupName || group == "" && slices.Contains([]string{"ConfigMap", "Secret", "ServiceAccount"}, o.GetKind())
}
