// Package helm installs, upgrades, tests and removes releases of untrusted charts, as Helm 3 would.
// A chart cannot reach the host's environment, files or DNS.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/postrenderer"
	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/source"
)

// digestLabel records on a release what it was made from.
const digestLabel = "aksle.dev/digest"

// Grace is the time to allow an action beyond its timeout, which covers only its waits.
const Grace = 30 * time.Second

// ShortName fits a name into the 53 characters that Helm allows, as Flux does.
func ShortName(name string) string {
	if len(name) <= 53 {
		return name
	}
	return fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256([]byte(name)))
}

// FieldManager owns the fields that Helm applies. It is Flux's, so that Flux can take over the release.
const FieldManager = "helm-controller"

// Release is a named Helm release, which need not exist yet.
type Release struct {
	Config          *rest.Config
	Name, Namespace string
	// StorageNamespace holds Helm's records; by default it is Namespace.
	StorageNamespace string
}

// Desired is what a release should be.
type Desired struct {
	Chart  source.Tree
	Values map[string]any
	// Origin are labels that name the HelmRelease behind the objects. PostRender counts only where there is one.
	Origin     map[string]string
	PostRender PostRender
}

// Digest identifies the desired state. It is short enough for a label.
func (d Desired) Digest() string {
	rest, _ := json.Marshal([]any{d.Values, d.PostRender}) // Both came from JSON or YAML.
	return fmt.Sprintf("%x", sha256.Sum224(append([]byte(d.Chart.Digest()), rest...)))
}

// Options tune one action. The zero value is Helm's safe choice, with waiting.
type Options struct {
	Timeout                                   time.Duration
	NoWait, NoWaitForJobs, NoHooks            bool
	NoSchemaValidation, Replace               bool
	CreateNamespace, TakeOwnership, SkipCRDs  bool
	PreserveValues, CleanupOnFail, KeepRecord bool
	MaxHistory                                int
	DeletionPropagation                       string
	Tests                                     TestFilter
}

func (o Options) waitStrategy() kube.WaitStrategy {
	if o.NoWait {
		return kube.HookOnlyStrategy
	}
	return kube.LegacyStrategy
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Timeout, 5*time.Minute) }

// configure has every wait end with the context. Helm itself is given none that ends: it would return at once, and carry
// on in the background, where ending only its waits lets it record the failure and stop.
func (r Release) configure(ctx context.Context) (*action.Configuration, error) {
	getter, err := newClientGetter(r.Config, r.Namespace)
	if err != nil {
		return nil, err
	}
	// Helm's log would repeat values and manifests, which hold secrets.
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	if err := config.Init(getter, cmp.Or(r.StorageNamespace, r.Namespace), "secret"); err != nil {
		return nil, err
	}
	own := config.KubeClient.(*kube.Client) // Init made it.
	own.WaitContext = ctx                   //nolint:staticcheck // The waiter for hooks takes its context only from here.
	config.KubeClient = helm3Client{own, ctx}
	return config, nil
}

func (r Release) apply(ctx context.Context, config *action.Configuration, history []*Revision, request request) error {
	desired, o := request.Desired, request.Options
	chart, err := loadChart(desired.Chart, !o.NoSchemaValidation)
	if err != nil {
		return err
	}
	var postRenderer postrenderer.PostRenderer
	if len(desired.Origin) > 0 {
		postRenderer = postRenderFunc(func(manifests *bytes.Buffer) (*bytes.Buffer, error) { return desired.postRender(ctx, manifests) })
	}
	labels := map[string]string{digestLabel: request.Digest}

	if !Installed(history) {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace, install.Labels, install.Replace = r.Name, r.Namespace, labels, true
		install.Timeout, install.WaitStrategy, install.WaitForJobs = o.timeout(), o.waitStrategy(), !o.NoWaitForJobs
		install.DisableHooks, install.SkipSchemaValidation, install.ServerSideApply = o.NoHooks, o.NoSchemaValidation, false
		install.CreateNamespace, install.TakeOwnership, install.SkipCRDs = o.CreateNamespace, o.TakeOwnership, o.SkipCRDs
		install.PostRenderer, install.PostRenderStrategy = postRenderer, action.PostRenderStrategyNoHooks
		_, err = install.Run(chart, desired.Values)
		return err
	}
	if err := unlock(config, history[0]); err != nil {
		return err
	}
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.Labels, upgrade.MaxHistory = r.Namespace, labels, o.MaxHistory
	upgrade.Timeout, upgrade.WaitStrategy, upgrade.WaitForJobs = o.timeout(), o.waitStrategy(), !o.NoWaitForJobs
	upgrade.DisableHooks, upgrade.SkipSchemaValidation, upgrade.ServerSideApply = o.NoHooks, o.NoSchemaValidation, "false"
	upgrade.TakeOwnership, upgrade.CleanupOnFail, upgrade.ForceReplace = o.TakeOwnership, o.CleanupOnFail, o.Replace
	upgrade.ResetValues, upgrade.ResetThenReuseValues = !o.PreserveValues, o.PreserveValues
	upgrade.PostRenderer, upgrade.PostRenderStrategy = postRenderer, action.PostRenderStrategyNoHooks
	_, err = upgrade.Run(r.Name, chart, desired.Values)
	return err
}

// unlock fails a revision that a crash left under way, which would block every later action.
func unlock(config *action.Configuration, last *Revision) error {
	if !last.Info.Status.IsPending() && last.Info.Status != common.StatusUninstalling {
		return nil
	}
	last.SetStatus(common.StatusFailed, "Interrupted")
	return config.Releases.Update(last.Release)
}

func (r Release) rollback(config *action.Configuration, history []*Revision, o Options) error {
	for _, revision := range history[min(1, len(history)):] {
		if status := revision.Info.Status; status != common.StatusDeployed && status != common.StatusSuperseded {
			continue
		}
		rollback := action.NewRollback(config)
		rollback.Version, rollback.MaxHistory = revision.Version, o.MaxHistory
		rollback.Timeout, rollback.WaitStrategy, rollback.WaitForJobs = o.timeout(), o.waitStrategy(), !o.NoWaitForJobs
		rollback.DisableHooks, rollback.CleanupOnFail, rollback.ForceReplace = o.NoHooks, o.CleanupOnFail, o.Replace
		rollback.ServerSideApply = "false"
		return rollback.Run(r.Name)
	}
	return errors.New("no earlier revision worked")
}

func (r Release) uninstall(config *action.Configuration, o Options) error {
	uninstall := action.NewUninstall(config)
	uninstall.Timeout, uninstall.WaitStrategy = o.timeout(), o.waitStrategy()
	uninstall.DisableHooks, uninstall.KeepHistory = o.NoHooks, o.KeepRecord
	uninstall.DeletionPropagation = cmp.Or(o.DeletionPropagation, "background")
	_, err := uninstall.Run(r.Name)
	return err
}
