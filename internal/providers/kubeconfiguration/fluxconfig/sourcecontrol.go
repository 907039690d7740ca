package fluxconfig

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/anmitsu/go-shlex"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/flux"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

const (
	operatorParams = "properties.operatorParams"
	// never is how Azure writes the time of something that has not happened.
	never = "0001-01-01T00:00:00+00:00"
)

func (s *Service) sourceControlConfigurations() *resource.Type {
	return oncluster.Declare(&resource.Type{
		Name: sourceControlType,
		Fields: &schema.Fields{Table: sourceControlType, Secret: []string{oncluster.ProtectedSettings},
			Amend: func(apiVersion string, facts *schema.Facts) {
				if apiVersion == "preview" && facts.Path == "properties.enableHelmOperator" {
					facts.Type = "any" // The first preview wrote it as a string.
				}
			}},
		// As in Azure, the write is done at once, and the cluster follows.
		Pace: resource.Immediate, DeleteStatus: 200, Support: sourceControlSupport, Join: joinAbsence,
		Present: func(_ *resource.Record, _ string, response arm.Doc) { response.Ensure(oncluster.ProtectedSettings) },
		Admit:   admitSourceControl, Reconcile: s.deploy, Finalize: s.withdraw,
	})
}

func admitSourceControl(w *resource.Write) error {
	body := w.New.Body
	// A GET shows no protected settings, so none means "unchanged".
	if len(body.Object(oncluster.ProtectedSettings)) == 0 {
		body.Set(oncluster.ProtectedSettings, w.OldBody().Object(oncluster.ProtectedSettings))
	}
	p := body.Ensure("properties")
	p.Default("operatorNamespace", "default")
	p.Default("operatorInstanceName", w.ID.Name())
	p.Default("operatorType", "Flux")
	p.Default("operatorScope", "cluster")
	p.Default("sshKnownHostsContents", "")
	p.Set("enableHelmOperator", p.Bool("enableHelmOperator") || p.Is("enableHelmOperator", "true"))
	body.Set(operatorParams, strings.TrimSpace(body.Text(operatorParams)))
	p.Set("complianceStatus", arm.Doc{"complianceState": pending, "lastConfigApplied": never, "messageLevel": oncluster.Information,
		"message": "The cluster does not have the configuration yet."})
	if err := oncluster.RefuseChange(w, "properties.operatorScope", "properties.operatorNamespace"); err != nil {
		return err
	}
	return admitPlan(w)
}

// operatorFlags are those flags of the first Flux that decide what is applied, and when.
type operatorFlags struct {
	branch                                              string
	paths                                               []string
	pollInterval, syncInterval, gitTimeout, syncTimeout time.Duration
	prune                                               bool
}

func parseOperatorParams(params string) (operatorFlags, error) {
	var f operatorFlags
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&f.branch, "git-branch", "master", "")
	flags.StringSliceVar(&f.paths, "git-path", nil, "")
	flags.DurationVar(&f.pollInterval, "git-poll-interval", 5*time.Minute, "")
	flags.DurationVar(&f.syncInterval, "sync-interval", 5*time.Minute, "")
	flags.DurationVar(&f.gitTimeout, "git-timeout", 20*time.Second, "")
	flags.DurationVar(&f.syncTimeout, "sync-timeout", time.Minute, "")
	flags.BoolVar(&f.prune, "sync-garbage-collection", false, "")
	// These shape what Flux writes back to a repository, and nothing is ever written.
	for _, name := range []string{"git-readonly", "registry-disable-scanning", "git-ci-skip", "git-set-author"} {
		flags.Bool(name, false, "")
	}
	for _, name := range []string{"git-user", "git-email", "git-label", "git-sync-tag", "git-notes-ref", "sync-state"} {
		flags.String(name, "", "")
	}
	words, err := shlex.Split(params, true)
	if err == nil {
		err = flags.Parse(words)
	}
	switch {
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("%q is not a flag", flags.Arg(0))
	case min(f.pollInterval, f.syncInterval, f.gitTimeout, f.syncTimeout) < time.Second:
		err = errors.New("intervals and timeouts must be at least 1s")
	}
	if len(f.paths) == 0 {
		f.paths = []string{""}
	}
	return f, err
}

// planSourceControl gives the objects of today's Flux that do what the first one did.
func planSourceControl(record *resource.Record) (*plan, error) {
	p := newPlan(record)
	flags, err := parseOperatorParams(record.Body.Text(operatorParams))
	if err != nil {
		p.refuse(operatorParams, "The operatorParams cannot be used: %v.", err)
	}
	spec := p.gitSpec("properties.repositoryUrl", nil, gitAccess{
		user: p.protected("httpsUser"), password: p.protected("httpsKey"), knownHosts: p.field("properties.sshKnownHostsContents"),
	}, "https", "http", "ssh", "git")
	spec.Interval, spec.Timeout = metav1.Duration{Duration: flags.pollInterval}, sourceTimeout(&metav1.Duration{Duration: flags.gitTimeout})
	spec.Reference = &sourcev1.GitRepositoryRef{Branch: flags.branch}
	repository := &sourcev1.GitRepository{ObjectMeta: p.metadata(p.name), Spec: spec}
	if rest, isDaemon := strings.CutPrefix(spec.URL, "git://"); isDaemon {
		repository.Spec.URL, repository.Annotations = "http://"+rest, map[string]string{flux.ProtocolAnnotation: "git"}
	}
	p.addSource(sourcev1.GitRepositoryKind, repository)
	for i, path := range flags.paths {
		k := p.addKustomization(operatorParams, strconv.Itoa(i+1), kustomizev1.KustomizationSpec{
			Path: path, Prune: flags.prune, Interval: metav1.Duration{Duration: flags.syncInterval},
			Timeout: &metav1.Duration{Duration: flags.syncTimeout},
			// Removing that operator left what it had applied.
			DeletionPolicy: kustomizev1.DeletionPolicyOrphan,
		})
		k.Annotations = map[string]string{flux.DefaultNamespaceAnnotation: p.account.Namespace}
	}
	return p, p.err
}

// showSourceControl writes a report in the older type's terms.
func showSourceControl(body arm.Doc, r report) {
	state, level, message := "Installed", oncluster.Information, "The configuration is in the cluster, and is being applied."
	switch {
	case r.state == unknown:
		state, level, message = pending, oncluster.Warning, r.problem
	case r.sourceFailed:
		state, level, message = "Failed", oncluster.Error, r.problem
	case r.state == nonCompliant:
		state, level, message = "Noncompliant", oncluster.Error, r.problem
	case r.state == compliant:
		state, message = compliant, "Applied revision "+r.revision+"."
	}
	if level == oncluster.Information && body.Bool("properties.enableHelmOperator") {
		level, message = oncluster.Warning,
			message+" No Helm operator runs: HelmReleases are reconciled in the group helm.toolkit.fluxcd.io, but not in helm.fluxcd.io."
	}
	status := body.Ensure("properties.complianceStatus")
	status["complianceState"], status["messageLevel"], status["message"] = state, level, message
	if r.state == compliant {
		status["lastConfigApplied"] = r.fetchedAt
	}
}
