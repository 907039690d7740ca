// Package helmspec reads from a HelmRelease's spec how each of Helm's actions is to run.
package helmspec

import (
	"cmp"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/helm"
	"github.com/aksle-dev/aksle/internal/kustomize"
)

// maxTimeout caps the timeout that a spec may ask for.
const maxTimeout = time.Hour

func capped(timeout metav1.Duration) time.Duration { return min(timeout.Duration, maxTimeout) }

// InstallCRDs says what an install does with a chart's definitions.
func InstallCRDs(hr *helmv2.HelmRelease) helmv2.CRDsPolicy {
	if install := hr.GetInstall(); !install.SkipCRDs || install.CRDs != "" { //nolint:staticcheck // Repositories still use it.
		return cmp.Or(install.CRDs, helmv2.Create)
	}
	return helmv2.Skip
}

// Install leaves the chart's definitions to the engine.
func Install(hr *helmv2.HelmRelease) helm.Options {
	i := hr.GetInstall()
	return helm.Options{
		Timeout: capped(i.GetTimeout(hr.GetTimeout())), NoWait: i.DisableWait, NoWaitForJobs: i.DisableWaitForJobs,
		NoHooks: i.DisableHooks, NoSchemaValidation: i.DisableSchemaValidation,
		CreateNamespace: i.CreateNamespace, TakeOwnership: !i.DisableTakeOwnership, SkipCRDs: true,
	}
}

// Upgrade gives the options of an upgrade.
func Upgrade(hr *helmv2.HelmRelease) helm.Options {
	u := hr.GetUpgrade()
	return helm.Options{
		Timeout: capped(u.GetTimeout(hr.GetTimeout())), NoWait: u.DisableWait, NoWaitForJobs: u.DisableWaitForJobs,
		NoHooks: u.DisableHooks, NoSchemaValidation: u.DisableSchemaValidation, MaxHistory: hr.GetMaxHistory(),
		TakeOwnership: !u.DisableTakeOwnership, Replace: u.Force, PreserveValues: u.PreserveValues, CleanupOnFail: u.CleanupOnFail,
	}
}

// Test gives the options of a run of the tests.
func Test(hr *helmv2.HelmRelease) helm.Options {
	o := helm.Options{Timeout: capped(hr.GetTest().GetTimeout(hr.GetTimeout()))}
	for _, filter := range hr.GetTest().GetFilters() {
		if filter.Exclude {
			o.Tests.Except = append(o.Tests.Except, filter.Name)
		} else {
			o.Tests.Only = append(o.Tests.Only, filter.Name)
		}
	}
	return o
}

// Rollback gives the options of a rollback.
func Rollback(hr *helmv2.HelmRelease) helm.Options {
	r := hr.GetRollback()
	return helm.Options{
		Timeout: capped(r.GetTimeout(hr.GetTimeout())), NoWait: r.DisableWait, NoWaitForJobs: r.DisableWaitForJobs,
		NoHooks: r.DisableHooks, Replace: r.Force, CleanupOnFail: r.CleanupOnFail, MaxHistory: hr.GetMaxHistory(),
	}
}

// Uninstall gives the options of an uninstall.
func Uninstall(hr *helmv2.HelmRelease) helm.Options {
	u := hr.GetUninstall()
	return helm.Options{
		Timeout: capped(u.GetTimeout(hr.GetTimeout())), NoWait: u.DisableWait, NoHooks: u.DisableHooks,
		KeepRecord: u.KeepHistory, DeletionPropagation: u.GetDeletionPropagation(),
	}
}

// PostRender gives the changes to the chart's objects.
func PostRender(hr *helmv2.HelmRelease) (p helm.PostRender) {
	for _, renderer := range hr.Spec.PostRenderers {
		if k := renderer.Kustomize; k != nil {
			p.Overlays = append(p.Overlays, kustomize.Overlay{Patches: k.Patches, Images: k.Images})
		}
	}
	if common := hr.Spec.CommonMetadata; common != nil {
		p.Labels, p.Annotations = common.Labels, common.Annotations
	}
	return p
}

// Origin gives the labels by which `flux trace` finds the HelmRelease of an object.
func Origin(hr *helmv2.HelmRelease) map[string]string {
	group := helmv2.GroupVersion.Group
	return map[string]string{group + "/name": hr.Name, group + "/namespace": hr.Namespace}
}
