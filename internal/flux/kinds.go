package flux

import (
	"context"
	"sync/atomic"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/aksle-dev/aksle/internal/kube"
)

// object is any of Flux's API types.
type object interface {
	client.Object
	GetConditions() []metav1.Condition
	SetConditions([]metav1.Condition)
}

// kind is a type of Flux object, and what the engine does with one.
type kind struct {
	version             schema.GroupVersion
	name, plural, short string
	new                 func() object
	// reconcile returns the time until it should run again.
	reconcile func(context.Context, *pass) (time.Duration, error)
	// finalize, if set, must succeed before the object goes.
	finalize func(context.Context, *pass) error
	// unwatchable is set once a watch has failed, as it does where an older Flux lacks the version.
	unwatchable atomic.Bool
}

func kinds() []*kind {
	return []*kind{
		declare(sourcev1.GroupVersion, sourcev1.GitRepositoryKind, "gitrepositories", "gitrepo", reconcileGitRepository, nil),
		declare(sourcev1.GroupVersion, sourcev1.BucketKind, "buckets", "", reconcileBucket, nil),
		declare(sourcev1.GroupVersion, sourcev1.OCIRepositoryKind, "ocirepositories", "ocirepo", reconcileOCIRepository, nil),
		declare(sourcev1.GroupVersion, sourcev1.HelmRepositoryKind, "helmrepositories", "helmrepo", reconcileHelmRepository, nil),
		declare(sourcev1.GroupVersion, sourcev1.HelmChartKind, "helmcharts", "hc", reconcileHelmChart, nil),
		declare(kustomizev1.GroupVersion, kustomizev1.KustomizationKind, "kustomizations", "ks", reconcileKustomization, finalizeKustomization),
		declare(helmv2.GroupVersion, helmv2.HelmReleaseKind, "helmreleases", "hr", reconcileHelmRelease, finalizeHelmRelease),
	}
}

// declare hides a kind's Go type from the code that all kinds share.
func declare[T any, P interface {
	*T
	object
}](version schema.GroupVersion, name, plural, short string,
	reconcile func(context.Context, *pass, P) (time.Duration, error), finalize func(context.Context, *pass, P) error,
) *kind {
	k := &kind{version: version, name: name, plural: plural, short: short, new: func() object { return P(new(T)) }}
	k.reconcile = func(ctx context.Context, p *pass) (time.Duration, error) { return reconcile(ctx, p, p.object.(P)) } // k.new made it.
	if finalize != nil {
		k.finalize = func(ctx context.Context, p *pass) error { return finalize(ctx, p, p.object.(P)) } // k.new made it.
	}
	return k
}

// Connect makes a client that knows Flux's types.
func Connect(config *rest.Config) (*kube.Cluster, error) {
	return kube.Connect(config, sourcev1.AddToScheme, kustomizev1.AddToScheme, helmv2.AddToScheme)
}
