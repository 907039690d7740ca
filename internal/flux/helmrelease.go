package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/flux/helmspec"
	"github.com/aksle-dev/aksle/internal/helm"
	"github.com/aksle-dev/aksle/internal/kube"
)

// helmPass is a pass over a HelmRelease.
type helmPass struct {
	*pass
	hr      *helmv2.HelmRelease
	actor   *kube.Cluster
	release helm.Release
}

func (p *pass) helm(hr *helmv2.HelmRelease) (*helmPass, error) {
	actor, err := p.actor(hr.Spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	return &helmPass{pass: p, hr: hr, actor: actor, release: helm.Release{
		Config: actor.Config(), Name: helm.ShortName(hr.GetReleaseName()),
		Namespace: hr.GetReleaseNamespace(), StorageNamespace: hr.GetStorageNamespace(),
	}}, nil
}

func reconcileHelmRelease(ctx context.Context, p *pass, hr *helmv2.HelmRelease) (time.Duration, error) {
	h, err := p.helm(hr)
	if err == nil {
		err = h.reconcile(ctx)
	}
	if err == nil {
		return hr.Spec.Interval.Duration, nil
	}
	if retry := hr.GetActiveRetry(); retry != nil && hr.Status.Failures > 0 {
		return retry.GetRetryInterval(), err
	}
	return retryAfter(err, p.backoff(hr.Spec.Interval.Duration)), err
}

func (h *helmPass) reconcile(ctx context.Context) error {
	hr, status := h.hr, &h.hr.Status
	if err := unsupported(map[string]bool{"spec.kubeConfig": hr.Spec.KubeConfig != nil}); err != nil {
		return err
	}
	desired, err := h.desired(ctx)
	if err != nil {
		return err
	}
	for _, d := range hr.Spec.DependsOn {
		if err := h.checkDependency(ctx, dependency(d), func(object) bool { return true }); err != nil {
			return err
		}
	}
	metadata, err := helm.Metadata(desired.Chart)
	if err != nil {
		return because(helmv2.ArtifactFailedReason, err)
	}
	if err := h.retirePrevious(metadata.Name); err != nil {
		return err
	}
	forced, reset := helmv2.ShouldHandleForceRequest(hr), helmv2.ShouldHandleResetRequest(hr)
	digest := desired.Digest()
	if forced || reset || status.LastAttemptedConfigDigest != digest || status.LastAttemptedGeneration != hr.Generation {
		status.ClearFailures()
		status.LastAttemptedConfigDigest, status.LastAttemptedGeneration = digest, hr.Generation
		status.LastAttemptedRevision = metadata.Version
	}
	history, err := h.recordHistory(ctx)
	if err != nil {
		return err
	}
	if !forced && len(history) > 0 && history[0].Is(desired) {
		return h.confirm(ctx, history[0])
	}
	released := apimeta.FindStatusCondition(status.Conditions, helmv2.ReleasedCondition)
	if apimeta.IsStatusConditionFalse(status.Conditions, helmv2.TestSuccessCondition) {
		released = apimeta.FindStatusCondition(status.Conditions, helmv2.TestSuccessCondition)
	}
	if remediation := hr.GetActiveRemediation(); released != nil && remediation != nil && hr.GetActiveRetry() == nil &&
		remediation.RetriesExhausted(hr) {
		return because(released.Reason, errors.New(released.Message))
	}
	return h.attempt(ctx, desired, helm.Installed(history))
}

// attempt installs or upgrades once, and remediates a failure.
func (h *helmPass) attempt(ctx context.Context, desired helm.Desired, installed bool) error {
	hr := h.hr
	action, failed := helmv2.ReleaseActionInstall, helmv2.InstallFailedReason
	options, crds := helmspec.Install(hr), helmspec.InstallCRDs(hr)
	if installed {
		action, failed = helmv2.ReleaseActionUpgrade, helmv2.UpgradeFailedReason
		options, crds = helmspec.Upgrade(hr), hr.GetUpgrade().CRDs
	}
	hr.Status.LastAttemptedReleaseAction = action
	// Saved first, so that a release that is cut short can still be found and removed.
	hr.Status.StorageNamespace = h.release.StorageNamespace
	if err := h.progress(ctx, fmt.Sprintf("Running Helm's %s with a timeout of %s", action, options.Timeout)); err != nil {
		return err
	}
	h.clearCondition(helmv2.RemediatedCondition, helmv2.TestSuccessCondition)
	err := h.run(options, func(ctx context.Context) error {
		if crds == helmv2.Create || crds == helmv2.CreateReplace {
			if err := helm.ApplyCRDs(ctx, h.actor, desired.Chart, crds == helmv2.CreateReplace); err != nil {
				return err
			}
		}
		return h.release.Apply(ctx, desired, options)
	})
	history, historyErr := h.recordHistory(ctx)
	switch {
	case errors.Is(err, errNotYet):
		return cmp.Or(h.save(ctx, false), err)
	case err == nil && len(history) > 0:
		return h.confirm(ctx, history[0])
	case err == nil:
		return cmp.Or(historyErr, errors.New("the release has disappeared"))
	}
	subject := h.release.Namespace + "/" + h.release.Name
	err = fmt.Errorf("Helm %s failed for release %s: %w", action, subject, err) //nolint:staticcheck // A name.
	h.setCondition(helmv2.ReleasedCondition, metav1.ConditionFalse, failed, err.Error())
	hr.Status.Failures++
	// An attempt that recorded nothing has changed nothing: it needs no remedy, and uses up no retry.
	if len(history) > 0 && history[0].MadeFrom(desired) {
		h.remediate(ctx)
	}
	return because(failed, err)
}

func (h *helmPass) remediate(ctx context.Context) {
	remediation := h.hr.GetActiveRemediation()
	remediation.IncrementFailureCount(h.hr)
	if h.hr.GetActiveRetry() != nil || remediation.RetriesExhausted(h.hr) && !remediation.MustRemediateLastFailure() {
		return
	}
	options, undo := helmspec.Uninstall(h.hr), h.release.Uninstall
	succeeded, failed := helmv2.UninstallSucceededReason, helmv2.UninstallFailedReason
	if remediation.GetStrategy() == helmv2.RollbackRemediationStrategy {
		options, undo = helmspec.Rollback(h.hr), h.release.Rollback
		succeeded, failed = helmv2.RollbackSucceededReason, helmv2.RollbackFailedReason
	}
	err := h.run(options, func(ctx context.Context) error { return undo(ctx, options) })
	if _, historyErr := h.recordHistory(ctx); cmp.Or(err, historyErr) != nil {
		h.setCondition(helmv2.RemediatedCondition, metav1.ConditionFalse, failed, cmp.Or(err, historyErr).Error())
		return
	}
	h.setCondition(helmv2.RemediatedCondition, metav1.ConditionTrue, succeeded,
		fmt.Sprintf("Helm %s succeeded", remediation.GetStrategy()))
}

// run gives a Helm action its own timeout and some grace, so that Helm can say what it waited for.
func (h *helmPass) run(options helm.Options, action func(context.Context) error) error {
	h.hold()
	leave, err := h.engine.helmSlots.take(h.current)
	if err != nil {
		return errNotYet
	}
	defer leave()
	ctx, cancel := context.WithTimeout(h.current, options.Timeout+helm.Grace)
	defer cancel()
	err = action(ctx)
	if err != nil && h.current.Err() != nil {
		return errNotYet
	}
	return err
}

// confirm reports a release that is as desired, once any drift is dealt with and its tests have passed.
func (h *helmPass) confirm(ctx context.Context, revision *helm.Revision) error {
	if err := h.correctDrift(ctx, revision); err != nil {
		return err
	}
	reason, action := helmv2.UpgradeSucceededReason, helmv2.ReleaseActionUpgrade
	if revision.Version == 1 {
		reason, action = helmv2.InstallSucceededReason, helmv2.ReleaseActionInstall
	}
	latest := h.hr.Status.History.Latest()
	message := fmt.Sprintf("Helm %s succeeded for release %s with chart %s", action, latest.FullReleaseName(),
		latest.VersionedChartName())
	h.hr.Status.StorageNamespace = h.release.StorageNamespace
	h.setCondition(helmv2.ReleasedCondition, metav1.ConditionTrue, reason, message)
	if err := h.test(ctx, revision); err != nil {
		return err
	}
	h.succeed(reason, message)
	return nil
}

// recordHistory copies Helm's own history into the status.
func (h *helmPass) recordHistory(ctx context.Context) ([]*helm.Revision, error) {
	history, err := h.release.History(ctx)
	if err != nil {
		return nil, err
	}
	h.hr.Status.ClearHistory()
	for _, r := range history[:min(len(history), 5)] {
		snapshot := &helmv2.Snapshot{
			Name: r.Name, Namespace: r.Namespace, Version: r.Version, Status: r.Info.Status.String(),
			ChartName: r.Chart.Name(), ChartVersion: r.Chart.Metadata.Version, AppVersion: r.Chart.Metadata.AppVersion,
			FirstDeployed: metav1.NewTime(r.Info.FirstDeployed), LastDeployed: metav1.NewTime(r.Info.LastDeployed),
			Deleted: metav1.NewTime(r.Info.Deleted),
		}
		snapshot.SetTestHooks(testHooksOf(r))
		h.hr.Status.History = append(h.hr.Status.History, snapshot)
	}
	return history, nil
}

// recorded is the release that the status speaks of, which the spec may no longer name.
func (h *helmPass) recorded() helm.Release {
	recorded := h.release
	recorded.StorageNamespace = cmp.Or(h.hr.Status.StorageNamespace, recorded.StorageNamespace)
	if latest := h.hr.Status.History.Latest(); latest != nil {
		recorded.Name, recorded.Namespace = latest.Name, latest.Namespace
	}
	return recorded
}

// retirePrevious uninstalls a release whose name, place or chart has changed.
func (h *helmPass) retirePrevious(chartName string) error {
	latest := h.hr.Status.History.Latest()
	if latest == nil {
		return nil
	}
	if h.recorded() == h.release && latest.ChartName == chartName {
		return nil
	}
	if err := h.uninstall(); err != nil {
		return err
	}
	h.hr.Status.ClearHistory()
	return nil
}

func (h *helmPass) uninstall() error {
	options, recorded := helmspec.Uninstall(h.hr), h.recorded()
	return because(helmv2.UninstallFailedReason, h.run(options, func(ctx context.Context) error {
		return recorded.Uninstall(ctx, options)
	}))
}

func finalizeHelmRelease(ctx context.Context, p *pass, hr *helmv2.HelmRelease) error {
	h, err := p.helm(hr)
	if err != nil {
		return err
	}
	if hr.Status.StorageNamespace != "" {
		if err := p.unlessAbandoned(ctx, hr.Spec.ServiceAccountName, h.uninstall()); err != nil {
			return err
		}
	}
	return because(meta.PruneFailedReason, h.deleteChart(ctx))
}

// deleteChart removes the HelmChart that the release made for itself.
func (h *helmPass) deleteChart(ctx context.Context) error {
	namespace, name := h.hr.Status.GetHelmChart()
	// A tenant can write the status, so it proves nothing about other namespaces.
	if _, err := h.refer(sourcev1.HelmChartKind, namespace, name); err == nil && name != "" {
		chart := &sourcev1.HelmChart{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		if err := h.engine.cluster.Delete(ctx, chart); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	h.hr.Status.HelmChart = ""
	return nil
}
