// Package fluxconfig is the type fluxConfigurations, and the older sourceControlConfigurations. Both become Flux
// objects in a cluster, and show what those report.
package fluxconfig

import (
	"maps"
	"slices"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

const (
	fluxType          = oncluster.Namespace + "/fluxConfigurations"
	sourceControlType = oncluster.Namespace + "/sourceControlConfigurations"

	defaultSeconds = 600
	maxSeconds     = 365 * 24 * 60 * 60

	// layout rises when the same configuration gives other objects than before, which has them all written again.
	layout = 1
)

var sourceMismatch = arm.NewRule("flux-source-mismatch", 400, "ValidationFailed", arm.Reported,
	"A Flux configuration's `sourceKind` has no matching source.")

// sourceFields says which property holds each kind of source.
var sourceFields = map[string]string{
	"GitRepository": "properties.gitRepository", "Bucket": "properties.bucket",
	"AzureBlob": "properties.azureBlob", "OCIRepository": "properties.ociRepository",
}

// Service writes configurations into their clusters.
type Service struct{ oncluster.Access }

// state is a configuration's private state.
type state struct {
	oncluster.Cleanup
	// SSHKey is the key generated for a source that came with none.
	SSHKey string `json:"sshKey,omitempty"`
	// Written holds the generation of each Flux object, once the cluster has the latest of them.
	Written map[string]int64 `json:"written,omitempty"`
	// Layout is the form in which they were written.
	Layout int `json:"layout,omitempty"`
	// Released is set once a deleted configuration no longer needs its service account.
	Released bool `json:"released,omitempty"`
}

// Types declares the two resource types.
func (s *Service) Types() []*resource.Type {
	return []*resource.Type{s.fluxConfigurations(), s.sourceControlConfigurations()}
}

func (s *Service) fluxConfigurations() *resource.Type {
	return oncluster.Declare(&resource.Type{
		Name: fluxType,
		Fields: &schema.Fields{Table: fluxType, Secret: []string{
			oncluster.ProtectedSettings, "properties.azureBlob.accountKey", "properties.azureBlob.sasToken",
			"properties.azureBlob.servicePrincipal.clientSecret", "properties.azureBlob.servicePrincipal.clientCertificate",
			"properties.azureBlob.servicePrincipal.clientCertificatePassword", "properties.ociRepository.tlsConfig.privateKey",
			"properties.ociRepository.verify.verificationConfig",
		}},
		// azurerm 3 takes any other status of a PUT for one that needs no polling.
		Pace: resource.Background, Patch: resource.PatchAll, UpdateStatus: 201, PatchStatus: 202,
		PatchReplaces: []string{"properties.gitRepository.repositoryRef", "properties.ociRepository.repositoryRef"},
		Support:       fluxSupport, Join: joinAbsence, Present: oncluster.PresentProtected, Admit: admitFlux,
		Reconcile: s.deploy, Finalize: s.withdraw,
	})
}

func admitFlux(w *resource.Write) error {
	body := w.New.Body
	oncluster.KeepProtected(w)
	defaultFlux(body)
	if err := oncluster.RefuseChange(w, "properties.scope", "properties.namespace"); err != nil {
		return err
	}
	kind := body.Text("properties.sourceKind")
	if body.Object(sourceFields[kind]).Text("url") == "" {
		return sourceMismatch.Refuse(sourceFields[kind], "The sourceKind is %s, so %s.url is required.", kind, sourceFields[kind])
	}
	if err := checkKustomizations(body.Object("properties.kustomizations")); err != nil {
		return err
	}
	if _, err := waitDuration(body); err != nil {
		return err
	}
	body.Set("properties.complianceState", pending)
	body.Set("properties.errorMessage", "")
	return admitPlan(w)
}

func defaultFlux(body arm.Doc) {
	p := body.Ensure("properties")
	p.Default("scope", "cluster")
	p.Default("namespace", "default")
	p.Default("sourceKind", "GitRepository")
	p.Default("suspend", false)
	p.Default("waitForReconciliation", false)
	p.Default("statuses", []any{})
	p.Default("sourceSyncedCommitId", "")
	for kind, path := range sourceFields {
		if kind != p.Text("sourceKind") {
			body.Delete(path) // A PATCH to another kind leaves the old source behind.
		} else if source := body.Object(path); source != nil {
			source.Default("timeoutInSeconds", defaultSeconds)
			source.Default("syncIntervalInSeconds", defaultSeconds)
		}
	}
	if provider := p.Text("gitRepository.provider"); provider != "" {
		p.Set("gitRepository.provider", strings.ToLower(provider)) // as Azure answers, against its own definitions
	}
	if bucket := p.Object("bucket"); bucket != nil {
		bucket.Default("insecure", true)
	}
	for name, item := range p.Ensure("kustomizations") {
		if k, ok := item.(arm.Doc); ok {
			k["name"] = name
			k.Default("path", "")
			k.Default("timeoutInSeconds", defaultSeconds)
			k.Default("syncIntervalInSeconds", defaultSeconds)
			k.Default("prune", false)
			k.Default("force", false)
			k.Default("wait", true)
		}
	}
}

// checkKustomizations refuses dependencies that can never be met.
func checkKustomizations(all arm.Doc) error {
	const target = "properties.kustomizations"
	done := map[string]bool{}
	var visit func(chain []string) error
	visit = func(chain []string) error {
		name := chain[len(chain)-1]
		k, _ := all[name].(arm.Doc)
		for _, next := range k.Texts("dependsOn") {
			switch {
			case all[next] == nil:
				return oncluster.Invalid.Refuse(target, "The kustomization %q depends on %q, which this configuration does not have.", name, next)
			case slices.Contains(chain, next):
				return oncluster.Invalid.Refuse(target, "The kustomizations depend on each other in a circle: %s, %s.", strings.Join(chain, ", "), next)
			case !done[next]:
				if err := visit(append(chain, next)); err != nil {
					return err
				}
			}
		}
		done[name] = true
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := visit([]string{name}); err != nil {
			return err
		}
	}
	return nil
}

// planFlux gives the objects that a Flux configuration stands for.
func planFlux(record *resource.Record) (*plan, error) {
	properties := record.Body.Object("properties")
	p := newPlan(record)
	p.suspend = properties.Bool("suspend")
	maps.Copy(p.labels, map[string]string{
		azureGroup + "/is-managed": "true", azureGroup + "/name": p.name, azureGroup + "/namespace": p.account.Namespace,
	})
	p.addFluxConfig(record)
	p.addProtectedSettings()
	switch kind := properties.Text("sourceKind"); kind {
	case "GitRepository":
		p.addGitRepository(sourceFields[kind])
	case "Bucket":
		p.addBucket(sourceFields[kind])
	case "AzureBlob":
		p.addAzureBlob(sourceFields[kind])
	case "OCIRepository":
		p.addOCIRepository(sourceFields[kind])
	}
	kustomizations := properties.Object("kustomizations")
	for _, name := range slices.Sorted(maps.Keys(kustomizations)) {
		k, _ := kustomizations[name].(arm.Doc)
		p.addKustomization("properties.kustomizations."+name, name, p.kustomizationSpec(k))
	}
	return p, p.err
}

func (p *plan) kustomizationSpec(k arm.Doc) kustomizev1.KustomizationSpec {
	spec := kustomizev1.KustomizationSpec{
		Path: k.Text("path"), Prune: k.Bool("prune"), Force: k.Bool("force"), Wait: k.Bool("wait"),
		Interval: *p.seconds(k, "syncIntervalInSeconds"), Timeout: p.seconds(k, "timeoutInSeconds"),
	}
	if p.sourceKind == sourcev1.GitRepositoryKind {
		spec.Patches = []fluxkustomize.Patch{p.managedSourcePatch()}
	}
	if k.Has("retryIntervalInSeconds") {
		spec.RetryInterval = p.seconds(k, "retryIntervalInSeconds")
	}
	for _, name := range k.Texts("dependsOn") {
		spec.DependsOn = append(spec.DependsOn, kustomizev1.DependencyReference{Name: p.objectName(name)})
	}
	if k.Has("postBuild") {
		spec.PostBuild = &kustomizev1.PostBuild{Substitute: k.TextMap("postBuild.substitute")}
		for _, from := range k.Objects("postBuild.substituteFrom") {
			from := kustomizev1.SubstituteReference{Kind: from.Text("kind"), Name: from.Text("name"), Optional: from.Bool("optional")}
			if from.Kind != "ConfigMap" && from.Kind != "Secret" || from.Name == "" {
				p.refuse("postBuild.substituteFrom", "Each entry of substituteFrom needs a name, and the kind ConfigMap or Secret.")
			}
			spec.PostBuild.SubstituteFrom = append(spec.PostBuild.SubstituteFrom, from)
		}
	}
	return spec
}

func (p *plan) seconds(object arm.Doc, field string) *metav1.Duration {
	n := object.Int(field)
	if n < 1 || n > maxSeconds {
		p.refuse(field, "The field %s is %d; it must be from 1 to %d.", field, n, maxSeconds)
	}
	return &metav1.Duration{Duration: time.Duration(n) * time.Second}
}

// sourceTimeout stays below an hour, which Flux's definitions do not take and the engine would not wait.
func sourceTimeout(timeout *metav1.Duration) *metav1.Duration {
	return &metav1.Duration{Duration: min(timeout.Duration, time.Hour-time.Second)}
}

// waitDuration reads how long waitForReconciliation may take, written as PT1H30M.
func waitDuration(body arm.Doc) (time.Duration, error) {
	const path = "properties.reconciliationWaitDuration"
	if !body.Has(path) {
		return time.Hour, nil
	}
	clock, isISO := strings.CutPrefix(strings.ToLower(body.Text(path)), "pt")
	duration, err := time.ParseDuration(clock)
	if !isISO || err != nil || duration <= 0 {
		return 0, oncluster.Invalid.Refuse(path,
			"The field %s is %q; it must be a duration in hours, minutes and seconds, such as PT1H30M.", path, body.Text(path))
	}
	return duration, nil
}
