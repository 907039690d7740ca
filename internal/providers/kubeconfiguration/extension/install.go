package extension

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/helm"
	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
	"github.com/aksle-dev/aksle/internal/source"
)

const helmTimeout = 10 * time.Minute

var (
	versionUnknown = arm.NewRule("extension-version-unknown", 200, "ExtensionOperationFailed", arm.Reported,
		"An extension's pinned version does not exist, or its chart cannot be fetched.")
	helmFailure = arm.NewRule("extension-helm-failure", 200, "ExtensionOperationFailed", arm.Reported,
		"An extension's chart fails to install, upgrade or uninstall.")
)

// outcome is what became of an extension.
type outcome struct {
	level, code, message string
	// version is the one installed, and rejected one that an automatic upgrade failed to install.
	version, rejected string
}

const notInstalledCode = "NotInstalled"

func notInstalled(name string) outcome {
	return outcome{
		level: oncluster.Warning, code: notInstalledCode,
		message: "Nothing was installed: this server has no chart for " + name + ". Its operator can name one with --extensions.",
	}
}

func standingNotices(_ *resource.View, record *resource.Record) []notice.Notice {
	name, version := strings.ToLower(record.Body.Text(typeField)), record.Body.Text(currentVersion)
	if held := fluxIn(version); isFlux(record) && held != "" && held != setup.FluxVersion {
		return []notice.Notice{{Kind: notice.Assumed, Subject: name, Message: fmt.Sprintf(
			"On Azure, version %s is Flux %s. Here a repository is judged by Flux %s, which has more fields and lacks the old beta APIs. "+
				"Move to version %s.", version, held, setup.FluxVersion, fluxReleases[0].version)}}
	}
	for _, status := range record.Body.Objects("properties.statuses") {
		if status.Text("code") == notInstalledCode {
			return []notice.Notice{{Kind: notice.OnlyStored, Subject: name, Message: status.Text("message")}}
		}
	}
	return nil
}

func (o outcome) writeTo(_ *resource.Tx, record *resource.Record) {
	if o.version != "" {
		record.Body.Set(currentVersion, o.version)
		resource.EditPrivate(record, func(s *state) { s.Train = record.Body.Text(releaseTrain) })
	}
	resource.EditPrivate(record, func(s *state) { s.Rejected = o.rejected })
	record.Body.Set("properties.statuses", []any{arm.Doc{
		"level": o.level, "code": o.code, "displayStatus": o.code, "message": o.message, "time": time.Now().UTC().Format(time.RFC3339),
	}})
	record.Body.Delete("properties.errorInfo")
	if o.level == oncluster.Error {
		record.Body.Set("properties.errorInfo", arm.Doc{"code": o.code, "message": o.message})
	}
}

func (s *Service) install(ctx context.Context, w *resource.Work) error {
	name := w.Record.Body.Text(typeField)
	offer := s.Catalogue.offer(name)
	upgrades := offer != nil && w.Record.Body.Bool(autoUpgrade)
	if upgrades {
		w.Again = s.Catalogue.upgradeInterval()
	}
	if w.Record.Operation == "" {
		if upgrades && w.Record.State == resource.Succeeded {
			return s.upgrade(ctx, w, offer)
		}
		// A new release of Aksle may know a newer version.
		if isFlux(w.Record) && w.Record.State == resource.Succeeded && !w.Record.Body.Is(currentVersion, wantedFlux(w.Record)) {
			w.OnSuccess = fluxOutcome(wantedFlux(w.Record)).writeTo
		}
		return nil
	}
	result := notInstalled(name)
	var err error
	if isFlux(w.Record) {
		result, err = s.installFlux(ctx, w)
	} else if offer != nil {
		result, err = s.installChart(ctx, w, offer)
	}
	if failure := arm.AsError(err); failure != nil {
		result = outcome{level: oncluster.Error, code: "InstallationFailed", message: failure.Message}
	} else if err != nil {
		return err
	}
	w.OnSuccess = result.writeTo
	w.OnFailure = w.OnSuccess
	return err
}

func (s *Service) installChart(ctx context.Context, w *resource.Work, offer *Offer) (outcome, error) {
	chart, version, err := s.fetchChart(ctx, offer, w.Record)
	if err != nil {
		return outcome{}, versionUnknown.Refuse(pinnedVersion, "The chart of %s cannot be fetched: %v.", offer.Type, err)
	}
	cluster, err := s.Touch(ctx, w)
	if err != nil {
		return outcome{}, err
	}
	return applyChart(ctx, cluster, w.Record, chart, version)
}

// upgrade moves to a newer chart, if there is one, and returns to the old if that fails.
func (s *Service) upgrade(ctx context.Context, w *resource.Work, offer *Offer) error {
	chart, version, err := s.fetchChart(ctx, offer, w.Record)
	if err != nil {
		slog.Warn("could not look for a newer chart", "id", w.Record.ID, "cause", err)
		return nil
	}
	current := w.Record.Body.Text(currentVersion)
	if version == current || version == resource.Peek[state](w.Record).Rejected {
		return nil
	}
	cluster, err := s.Touch(ctx, w)
	if err != nil {
		return err
	}
	result, err := applyChart(ctx, cluster, w.Record, chart, version)
	if failure := arm.AsError(err); failure != nil && ctx.Err() == nil {
		result = outcome{level: oncluster.Error, code: "UpgradeFailed", message: failure.Message + " The version stays " + current + ".",
			rejected: version}
		err = withRelease(ctx, cluster, w.Record, func(ctx context.Context, r helm.Release, o helm.Options) error {
			if history, err := r.History(ctx); err != nil || len(history) == 0 || history[0].Deployed() {
				return err
			}
			return r.Rollback(ctx, o)
		})
	}
	w.OnSuccess = result.writeTo
	return err
}

// fetcher reaches the server's own machine too, since the operator chose the catalogue's addresses.
func (s *Service) fetcher() source.Fetcher {
	fetcher := s.Fetcher
	fetcher.AllowLoopback = true
	return fetcher
}

func (s *Service) fetchChart(ctx context.Context, offer *Offer, extension *resource.Record) (source.Tree, string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	fetcher, repository := s.fetcher(), offer.repository()
	var index *source.Artifact
	var err error
	if !repository.IsOCI() {
		if index, err = fetcher.HelmIndex(ctx, repository, nil); err != nil {
			return nil, "", err
		}
	}
	chart, err := fetcher.Chart(ctx, repository, index, offer.Chart, wantedVersions(offer, extension), nil)
	if err != nil {
		return nil, "", err
	}
	metadata, err := helm.Metadata(chart.Files)
	if err != nil {
		return nil, "", err
	}
	return chart.Files, metadata.Version, nil
}

// wantedVersions is the range whose newest version an extension should have.
func wantedVersions(offer *Offer, extension *resource.Record) string {
	body := extension.Body
	train := offer.train(body.Text(releaseTrain))
	current, err := semver.NewVersion(body.Text(currentVersion))
	switch {
	case body.Has(pinnedVersion):
		return body.Text(pinnedVersion)
	case err != nil || !body.Is(releaseTrain, resource.Peek[state](extension).Train):
		return train
	case !body.Bool(autoUpgrade):
		return current.Original()
	}
	line := fmt.Sprintf("%d.x", current.Major())
	if body.Is(autoUpgradeMode, "patch") {
		line = fmt.Sprintf("%d.%d.x", current.Major(), current.Minor())
	}
	ranges := []string{current.Original()}
	for part := range strings.SplitSeq(train, "||") {
		ranges = append(ranges, strings.TrimSpace(part)+", "+line)
	}
	return strings.Join(ranges, " || ")
}

func releaseName(extension *resource.Record) string {
	return helm.ShortName(strings.ToLower(extension.ID.Name()))
}

// installerOf is the account that confines an extension of namespace scope.
func installerOf(extension *resource.Record) kube.Account {
	return kube.Account{
		Namespace: namespaceOf(extension), Name: "extension-" + releaseName(extension),
	}
}

// withRelease runs a Helm action on an extension's release, with the rights of its scope.
func withRelease(
	ctx context.Context, cluster *kube.Cluster, extension *resource.Record, act func(context.Context, helm.Release, helm.Options) error,
) (err error) {
	if installer := installerOf(extension); extension.Body.Has(targetNamespace) {
		if err = installer.Grant(ctx, cluster); err == nil {
			cluster, err = cluster.As(installer.Namespace, installer.Name)
		}
	} else {
		err = cluster.EnsureNamespace(ctx, installer.Namespace)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, helmTimeout+helm.Grace)
	defer cancel()
	r := helm.Release{Config: cluster.Config(), Name: releaseName(extension), Namespace: namespaceOf(extension)}
	err = act(ctx, r, helm.Options{Timeout: helmTimeout, MaxHistory: 5})
	if err == nil {
		return nil
	}
	var secrets plaintext.Redactor
	for _, secret := range extension.Body.TextMap(oncluster.ProtectedSettings) {
		secrets.Add(secret)
	}
	return helmFailure.Refuse("", "Helm failed on the release %s: %s.", releaseName(extension), secrets.Redact(err.Error()))
}

func applyChart(
	ctx context.Context, cluster *kube.Cluster, extension *resource.Record, chart source.Tree, version string,
) (outcome, error) {
	values, err := valuesOf(extension.Body)
	if err != nil {
		return outcome{}, err
	}
	addAzureValues(values, chart, extension)
	desired := helm.Desired{Chart: chart, Values: values}
	message := fmt.Sprintf("Version %s is installed as the Helm release %s in the namespace %s.", version,
		releaseName(extension), namespaceOf(extension))
	return outcome{level: oncluster.Information, code: "Installed", message: message, version: version},
		withRelease(ctx, cluster, extension, func(ctx context.Context, r helm.Release, o helm.Options) error {
			history, err := r.History(ctx)
			if err != nil || len(history) > 0 && history[0].Is(desired) {
				return err
			}
			return r.Apply(ctx, desired, o)
		})
}

// uninstall leaves Flux's definitions in place: removing them would delete every object of theirs.
func (s *Service) uninstall(ctx context.Context, w *resource.Work) error {
	if identity := resource.Peek[state](w.Record).OwnIdentity; identity != "" {
		if err := w.DeleteOthers(ctx, identity); err != nil {
			return err
		}
	}
	return s.Undo(ctx, w, func(ctx context.Context, cluster *kube.Cluster) error {
		if isFlux(w.Record) {
			return s.SetUpFlux(ctx, w.Record.ID.Parent(), cluster)
		}
		if err := withRelease(ctx, cluster, w.Record, func(ctx context.Context, r helm.Release, o helm.Options) error {
			return r.Uninstall(ctx, o)
		}); err != nil {
			return err
		}
		return installerOf(w.Record).Revoke(ctx, cluster)
	})
}
