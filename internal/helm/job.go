package helm

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/process"
	"github.com/aksle-dev/aksle/internal/source"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

// Job is one of Helm's actions. Its process holds no credential: it reaches the cluster through its parent.
var Job = process.Job[request, struct{}]{Name: "helm", Do: act}

// DefinitionsJob reads a chart, whose subcharts may unpack to any size, for its resource definitions.
var DefinitionsJob = process.Job[source.Tree, []*unstructured.Unstructured]{
	Name: "helm-definitions",
	Do: func(_ context.Context, chart source.Tree, _ net.Conn) ([]*unstructured.Unstructured, error) {
		return definitionsOf(chart)
	},
}

type verb int

const (
	applying verb = iota
	rollingBack
	uninstalling
	runningTests
)

type request struct {
	Verb    verb
	Release Release
	Options Options
	Desired Desired
	Digest  string
}

// Apply installs the release, or upgrades it if it exists.
func (r Release) Apply(ctx context.Context, desired Desired, o Options) error {
	return r.run(ctx, request{Verb: applying, Options: o, Desired: desired, Digest: desired.Digest()})
}

// Rollback returns to the last revision that worked.
func (r Release) Rollback(ctx context.Context, o Options) error {
	return r.run(ctx, request{Verb: rollingBack, Options: o})
}

// Uninstall removes the release, if it exists.
func (r Release) Uninstall(ctx context.Context, o Options) error {
	return r.run(ctx, request{Verb: uninstalling, Options: o})
}

// Test runs the tests of the latest revision, whose record then has their outcome.
func (r Release) Test(ctx context.Context, o Options) error {
	return r.run(ctx, request{Verb: runningTests, Options: o})
}

// crdsOf returns the definitions in the crds folders of a chart and its subcharts.
func crdsOf(ctx context.Context, chart source.Tree) ([]*unstructured.Unstructured, error) {
	if !slices.ContainsFunc(chart.Names(), func(name string) bool {
		return strings.Contains(name, "crds/") || strings.HasSuffix(name, ".tgz")
	}) {
		return nil, nil
	}
	return DefinitionsJob.Run(ctx, chart, nil)
}

func (r Release) run(ctx context.Context, request request) error {
	transport, err := rest.TransportFor(r.Config)
	if err != nil {
		return err
	}
	server, _, err := rest.DefaultServerUrlFor(r.Config)
	if err != nil {
		return err
	}
	cluster := tunnel.Proxy(transport, "The cluster cannot be reached", func(p *httputil.ProxyRequest) {
		tunnel.DropIdentity(p.Out.Header)
		p.SetURL(server)
	})
	request.Release, request.Release.Config = r, nil
	_, err = Job.Run(ctx, request, func(line net.Conn) {
		if session, err := tunnel.ParentSession(line); err == nil {
			_ = session.Serve(map[tunnel.Channel]http.Handler{tunnel.Management: cluster}) // it ends with the job
		}
	})
	return err
}

func act(ctx context.Context, request request, line net.Conn) (none struct{}, err error) {
	session, err := tunnel.ChildSession(line)
	if err != nil {
		return none, err
	}
	kube.ManagedFieldsManager, common.DefaultCapabilities.HelmVersion.Version = FieldManager, helm3Version
	r := request.Release
	r.Config = &rest.Config{Host: "http://" + tunnel.Host, Transport: session.Transport(tunnel.Management),
		QPS: -1, WarningHandlerWithContext: rest.NoWarnings{}}
	config, err := r.configure(ctx)
	if err != nil {
		return none, err
	}
	history, err := r.History(ctx)
	switch {
	case err != nil:
	case request.Verb == applying:
		err = r.apply(ctx, config, history, request)
	case request.Verb == rollingBack:
		err = r.rollback(config, history, request.Options)
	case request.Verb == runningTests:
		err = r.test(config, request.Options)
	case Installed(history):
		err = r.uninstall(config, request.Options)
	}
	return none, err
}
