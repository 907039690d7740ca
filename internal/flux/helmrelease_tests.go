package flux

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/flux/helmspec"
	"github.com/aksle-dev/aksle/internal/helm"
)

// test runs the tests of a release that is as desired, once for each revision.
func (h *helmPass) test(ctx context.Context, revision *helm.Revision) error {
	hr := h.hr
	if !hr.GetTest().Enable {
		h.clearCondition(helmv2.TestSuccessCondition)
		return nil
	}
	options := helmspec.Test(hr)
	tested, failure := revision.Tested(options.Tests)
	// Helm also records a run as failed that a restart or a new spec has cut short.
	if failure != nil && !apimeta.IsStatusConditionFalse(hr.Status.Conditions, helmv2.TestSuccessCondition) {
		tested = false
	}
	if !tested {
		if err := h.progress(ctx, fmt.Sprintf("Running Helm's tests with a timeout of %s", options.Timeout)); err != nil {
			return err
		}
		failure = h.run(options, func(ctx context.Context) error { return h.release.Test(ctx, options) })
		if _, err := h.recordHistory(ctx); err != nil || errors.Is(failure, errNotYet) {
			return cmp.Or(err, failure)
		}
	}
	subject := fmt.Sprintf("release %s/%s.v%d", revision.Namespace, revision.Name, revision.Version)
	if failure == nil {
		message := fmt.Sprintf("Helm test succeeded for %s: %d test hooks", subject, len(revision.Tests(options.Tests)))
		h.setCondition(helmv2.TestSuccessCondition, metav1.ConditionTrue, helmv2.TestSucceededReason, message)
		return nil
	}
	failure = fmt.Errorf("Helm test failed for %s: %w", subject, failure) //nolint:staticcheck // A name.
	h.setCondition(helmv2.TestSuccessCondition, metav1.ConditionFalse, helmv2.TestFailedReason, failure.Error())
	remediation := hr.GetActiveRemediation()
	if remediation == nil { // The release was there before the HelmRelease.
		remediation = hr.GetInstall().GetRemediation()
	}
	if remediation.MustIgnoreTestFailures(hr.GetTest().IgnoreFailures) {
		return nil
	}
	if !tested && hr.GetActiveRemediation() != nil {
		hr.Status.Failures++
		h.remediate(ctx)
	}
	return because(helmv2.TestFailedReason, failure)
}

// testHooksOf gives the runs of a revision's tests as the status holds them.
func testHooksOf(revision *helm.Revision) map[string]*helmv2.TestHookStatus {
	var runs map[string]*helmv2.TestHookStatus
	for _, hook := range revision.Tests(helm.TestFilter{}) {
		if run := hook.LastRun; !run.StartedAt.IsZero() {
			if runs == nil {
				runs = map[string]*helmv2.TestHookStatus{}
			}
			runs[hook.Name] = &helmv2.TestHookStatus{
				LastStarted: metav1.NewTime(run.StartedAt), LastCompleted: metav1.NewTime(run.CompletedAt), Phase: run.Phase.String(),
			}
		}
	}
	return runs
}
