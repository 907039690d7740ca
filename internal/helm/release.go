// Package helm installs, upgrades and removes Helm releases of untrusted
// charts. A chart cannot reach the host's environment, files or DNS.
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
	"strconv"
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
	Chart      source.Tree
	Values     map[string]any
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
	NoOpenAPIValidation, NoSchemaValidation   bool
	CreateNamespace, TakeOwnership, SkipCRDs  bool
	ClientSideApply, Replace                  bool
	PreserveValues, CleanupOnFail, KeepRecord bool
	MaxHistory                                int
	PostRenderStrategy, DeletionPropagation   string
}

func (o Options) waitStrategy() kube.WaitStrategy {
	if o.NoWait {
		return kube.HookOnlyStrategy
	}
	return kube.StatusWatcherStrategy
}

func (o Options) timeout() time.Duration { return cmp.Or(o.Timeout, 5*time.Minute) }

func (r Release) configure() (*action.Configuration, error) {
	getter, err := newClientGetter(r.Config, r.Namespace)
	if err != nil {
		return nil, err
	}
	// Helm's log would repeat values and manifests, which hold secrets.
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	return config, config.Init(getter, cmp.Or(r.StorageNamespace, r.Namespace), "secret")
}

func (r Release) apply(ctx context.Context, config *action.Configuration, history []*Revision, request request) error {
	desired, o := request.Desired, request.Options
	chart, err := loadChart(desired.Chart, !o.NoSchemaValidation)
	if err != nil {
		return err
	}
	var postRenderer postrenderer.PostRenderer
	if !desired.PostRender.isEmpty() {
		postRenderer = postRenderFunc(func(manifests *bytes.Buffer) (*bytes.Buffer, error) { return desired.PostRender.run(ctx, manifests) })
	}
	strategy := cmp.Or(action.PostRenderStrategy(o.PostRenderStrategy), action.PostRenderStrategyCombined)
	labels := map[string]string{digestLabel: request.Digest}
	// Given a context that ends, Helm returns at once and carries on in the
	// background. Ending only its waits lets it record the failure and stop.
	waits := []kube.WaitOption{kube.WithWaitContext(ctx)}
	ctx = context.WithoutCancel(ctx)

	if !Installed(history) {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace, install.Labels, install.Replace = r.Name, r.Namespace, labels, true
		install.Timeout, install.WaitStrategy, install.WaitOptions, install.WaitForJobs = o.timeout(), o.waitStrategy(), waits, !o.NoWaitForJobs
		install.DisableHooks, install.DisableOpenAPIValidation, install.SkipSchemaValidation = o.NoHooks,
			o.NoOpenAPIValidation, o.NoSchemaValidation
		install.CreateNamespace, install.TakeOwnership, install.SkipCRDs = o.CreateNamespace, o.TakeOwnership, o.SkipCRDs
		install.ServerSideApply, install.ForceConflicts = !o.ClientSideApply, !o.ClientSideApply
		install.PostRenderer, install.PostRenderStrategy = postRenderer, strategy
		_, err = install.RunWithContext(ctx, chart, desired.Values)
		return err
	}
	if err := unlock(config, history[0]); err != nil {
		return err
	}
	serverSide := !o.ClientSideApply && !o.Replace
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.Labels, upgrade.MaxHistory = r.Namespace, labels, o.MaxHistory
	upgrade.Timeout, upgrade.WaitStrategy, upgrade.WaitOptions, upgrade.WaitForJobs = o.timeout(), o.waitStrategy(), waits, !o.NoWaitForJobs
	upgrade.DisableHooks, upgrade.DisableOpenAPIValidation, upgrade.SkipSchemaValidation = o.NoHooks,
		o.NoOpenAPIValidation, o.NoSchemaValidation
	upgrade.TakeOwnership, upgrade.CleanupOnFail, upgrade.ForceReplace = o.TakeOwnership, o.CleanupOnFail, o.Replace
	upgrade.ResetValues, upgrade.ResetThenReuseValues = !o.PreserveValues, o.PreserveValues
	upgrade.ServerSideApply, upgrade.ForceConflicts = strconv.FormatBool(serverSide), serverSide
	upgrade.PostRenderer, upgrade.PostRenderStrategy = postRenderer, strategy
	_, err = upgrade.RunWithContext(ctx, r.Name, chart, desired.Values)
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

func (r Release) rollback(ctx context.Context, config *action.Configuration, history []*Revision, o Options) error {
	for _, revision := range history[min(1, len(history)):] {
		if status := revision.Info.Status; status != common.StatusDeployed && status != common.StatusSuperseded {
			continue
		}
		serverSide := !o.ClientSideApply && !o.Replace
		rollback := action.NewRollback(config)
		rollback.Version, rollback.MaxHistory = revision.Version, o.MaxHistory
		rollback.Timeout, rollback.WaitStrategy, rollback.WaitForJobs = o.timeout(), o.waitStrategy(), !o.NoWaitForJobs
		rollback.WaitOptions = []kube.WaitOption{kube.WithWaitContext(ctx)}
		rollback.DisableHooks, rollback.CleanupOnFail, rollback.ForceReplace = o.NoHooks, o.CleanupOnFail, o.Replace
		rollback.ServerSideApply, rollback.ForceConflicts = strconv.FormatBool(serverSide), serverSide
		return rollback.Run(r.Name)
	}
	return errors.New("no earlier revision worked")
}

func (r Release) uninstall(ctx context.Context, config *action.Configuration, o Options) error {
	uninstall := action.NewUninstall(config)
	uninstall.Timeout, uninstall.WaitStrategy = o.timeout(), o.waitStrategy()
	uninstall.WaitOptions = []kube.WaitOption{kube.WithWaitContext(ctx)}
	uninstall.DisableHooks, uninstall.KeepHistory = o.NoHooks, o.KeepRecord
	uninstall.DeletionPropagation = cmp.Or(o.DeletionPropagation, "background")
	_, err := uninstall.Run(r.Name)
	return err
}
