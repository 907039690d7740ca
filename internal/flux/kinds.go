package flux

import (
	"context"
	"sync/atomic"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notification "github.com/fluxcd/notification-controller/api/v1beta3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/flux/setup"
	"github.com/aksle-dev/aksle/internal/kube"
)

// object is any of Flux's API types that has a status.
type object interface {
	metav1.Object
	GetConditions() []metav1.Condition
	SetConditions([]metav1.Condition)
}

// group is an API version, and the controller whose work its kinds are.
type group struct {
	version    schema.GroupVersion
	controller string
}

// kind is a type of Flux object, and what the engine does with one.
type kind struct {
	group
	name, plural string
	new          func() object
	// reconcile returns the time until it should run again. It is nil for a kind that is only read.
	reconcile func(context.Context, *pass) (time.Duration, error)
	// finalize, if set, must succeed before the object goes.
	finalize func(context.Context, *pass) error
	// unwatchable is set once a watch has failed, as it does where an older Flux lacks the version.
	unwatchable atomic.Bool
}

func kinds() []*kind {
	images := schema.GroupVersion{Group: "image.toolkit.fluxcd.io", Version: "v1"}
	sources := group{sourcev1.GroupVersion, setup.SourceController}
	alerts := group{notification.GroupVersion, setup.NotificationController}
	receivers := group{schema.GroupVersion{Group: notification.GroupVersion.Group, Version: "v1"}, setup.NotificationController}
	const untracked = "No registry is scanned and nothing is committed, so images stay as the repository names them. " +
		"Commit a new tag yourself."
	return []*kind{
		declare(sources, sourcev1.GitRepositoryKind, "gitrepositories", reconcileGitRepository, nil),
		declare(sources, sourcev1.BucketKind, "buckets", reconcileBucket, nil),
		declare(sources, sourcev1.OCIRepositoryKind, "ocirepositories", reconcileOCIRepository, nil),
		declare(sources, sourcev1.HelmRepositoryKind, "helmrepositories", reconcileHelmRepository, nil),
		declare(sources, sourcev1.HelmChartKind, "helmcharts", reconcileHelmChart, nil),
		declare(group{kustomizev1.GroupVersion, setup.KustomizeController},
			kustomizev1.KustomizationKind, "kustomizations", reconcileKustomization, finalizeKustomization),
		declare(group{helmv2.GroupVersion, setup.HelmController},
			helmv2.HelmReleaseKind, "helmreleases", reconcileHelmRelease, finalizeHelmRelease),
		{group: alerts, name: notification.AlertKind, plural: "alerts"},
		{group: alerts, name: notification.ProviderKind, plural: "providers"},
		declare(receivers, "Receiver", "receivers", onlyStored("Nothing listens for this webhook. Use `flux reconcile` in its place."), nil),
		declare(group{images, setup.ImageReflectorController}, "ImageRepository", "imagerepositories", onlyStored(untracked), nil),
		declare(group{images, setup.ImageReflectorController}, "ImagePolicy", "imagepolicies", onlyStored(untracked), nil),
		declare(group{images, setup.ImageAutomationController}, "ImageUpdateAutomation",
			"imageupdateautomations", onlyStored(untracked), nil),
	}
}

// declare hides a kind's Go type from the code that all kinds share.
func declare[T any, P interface {
	*T
	object
}](g group, name, plural string,
	reconcile func(context.Context, *pass, P) (time.Duration, error), finalize func(context.Context, *pass, P) error,
) *kind {
	k := &kind{group: g, name: name, plural: plural, new: func() object { return P(new(T)) }}
	// k.new has made the object.
	k.reconcile = func(ctx context.Context, p *pass) (time.Duration, error) { return reconcile(ctx, p, p.object.(P)) }
	if finalize != nil {
		k.finalize = func(ctx context.Context, p *pass) error { return finalize(ctx, p, p.object.(P)) }
	}
	return k
}

// kindOf returns nil for an object that is not one of Flux's.
func (e *Engine) kindOf(object *unstructured.Unstructured) *kind {
	if k := e.kinds[object.GetKind()]; k != nil && k.version.Group == object.GroupVersionKind().Group {
		return k
	}
	return nil
}

// Connect makes a client that knows Flux's types.
func Connect(config *rest.Config) (*kube.Cluster, error) {
	return kube.Connect(config, sourcev1.AddToScheme, kustomizev1.AddToScheme, helmv2.AddToScheme, notification.AddToScheme)
}
