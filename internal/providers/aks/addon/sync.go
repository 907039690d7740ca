package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/providers/aks/addon/part"
)

const (
	fieldManager = "aks"
	// formerManager made the storage classes of clusters whose objects had no ownerLabel yet.
	formerManager = "aksle"
	// waitLimit is for a definition to be served, and for what is being deleted to go before it is made again.
	waitLimit    = time.Minute
	pollInterval = 10 * time.Millisecond
)

// A new control plane makes its namespaces and address ranges in the background, and refuses things until then.
var patience = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.5, Steps: 13}

// Refusal is a cluster's own answer, which a retry is unlikely to change.
type Refusal struct {
	Object string
	Cause  error
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s: %v", r.Object, r.Cause) }

func describe(o object, err error) error {
	var status apierrors.APIStatus
	name := fmt.Sprintf("the %s %s of the add-on %s", o.GetKind(), cache.MetaObjectToName(o), o.GetLabels()[ownerLabel])
	switch {
	case err == nil:
		return nil
	case errors.As(err, &status) && (status.Status().Code < http.StatusInternalServerError || strings.Contains(err.Error(), "webhook")):
		return &Refusal{name, err}
	}
	return fmt.Errorf("%s: %w", name, err)
}

type syncer struct{ client dynamic.Interface }

func (s syncer) api(o object) dynamic.ResourceInterface {
	return s.client.Resource(resourceOf(o.GroupVersionKind())).Namespace(o.GetNamespace())
}

// Sync installs, changes and removes add-ons until a cluster has what its facts call for, and returns their digests.
// It may be interrupted and called again. It does not wait for pods, which need the pools' nodes.
func Sync(ctx context.Context, config *rest.Config, facts part.Facts, installed map[string]string) (map[string]string, error) {
	parts, digests := wanted(facts)
	if maps.Equal(digests, installed) {
		return installed, nil
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var objects []object
	var unchanged []string
	for name := range parts {
		if digests[name] == installed[name] {
			unchanged = append(unchanged, name)
			continue
		}
		own, err := objectsOf(name, parts[name])
		if err != nil {
			return nil, fmt.Errorf("describe the add-on %s: %w", name, err)
		}
		objects = append(objects, own...)
	}
	s := syncer{client}
	if err := s.putAll(ctx, objects); err != nil {
		return nil, err
	}
	if len(unchanged) == len(installed) { // things were only added
		return digests, nil
	}
	return digests, s.prune(ctx, unchanged, objects)
}

// stageOf has each object come after those that it needs.
func stageOf(o object) int {
	switch o.GetKind() {
	case "Namespace", definitionKind:
		return 0
	case "Deployment", "DaemonSet": // after their accounts
		return 2
	}
	return 1
}

func (s syncer) putAll(ctx context.Context, objects []object) error {
	for stage := range 3 {
		now := slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return stageOf(o) != stage })
		if err := nodes.Each(ctx, now, func(ctx context.Context, o object) error {
			mayPass := func(err error) bool { return ctx.Err() == nil && !errors.Is(err, errStillDeleting) }
			return describe(o, retry.OnError(patience, mayPass, func() error { return s.put(ctx, o) }))
		}); err != nil {
			return err
		}
	}
	return s.awaitServed(ctx, objects)
}

func isOurs(live object) bool {
	return live.GetLabels()[ownerLabel] != "" || slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == formerManager && entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == ""
	})
}

// put leaves alone an object of the same name that somebody else made.
func (s syncer) put(ctx context.Context, o object) error {
	if o.GetKind() != "StorageClass" { // most are new, and a create costs half of a read and an apply
		if _, err := s.api(o).Create(ctx, o, metav1.CreateOptions{FieldManager: fieldManager}); err == nil {
			return nil
		}
	}
	live, err := s.settled(ctx, o)
	if err != nil || live != nil && !isOurs(live) {
		return err
	}
	if o.GetKind() == "StorageClass" {
		if err := s.prepareClass(ctx, o, live); err != nil {
			return err
		}
	}
	_, err = s.api(o).Apply(ctx, o.GetName(), o, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}

// settled reads an object, or returns nil. It waits out a deletion, as when an add-on is switched off and on again.
func (s syncer) settled(ctx context.Context, o object) (live object, err error) {
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(5 * pollInterval) {
		if live, err = s.api(o).Get(ctx, o.GetName(), metav1.GetOptions{}); err != nil {
			return nil, nodes.IgnoreNotFound(err)
		}
		if live.GetDeletionTimestamp() == nil || !isOurs(live) {
			return live, nil
		}
		if time.Now().After(deadline) {
			return nil, errStillDeleting
		}
	}
}

var errStillDeleting = apierrors.NewBadRequest("it is still being deleted; look for finalizers on it, or on what it holds")

// prepareClass keeps the user's choice of a default class, and makes way for new parameters, which cannot be changed.
func (s syncer) prepareClass(ctx context.Context, class, live object) error {
	if live == nil {
		if class.GetAnnotations()[part.DefaultClassAnnotation] != "true" {
			return nil
		}
		all, err := s.api(class).List(ctx, metav1.ListOptions{})
		if err == nil && slices.ContainsFunc(all.Items, func(other unstructured.Unstructured) bool {
			return other.GetAnnotations()[part.DefaultClassAnnotation] == "true"
		}) {
			class.SetAnnotations(nil)
		}
		return err
	}
	class.SetAnnotations(live.GetAnnotations())
	if equality.Semantic.DeepEqual(class.Object["parameters"], live.Object["parameters"]) {
		return nil
	}
	class.SetLabels(labels.Merge(live.GetLabels(), class.GetLabels()))
	return s.api(class).Delete(ctx, class.GetName(), metav1.DeleteOptions{})
}

func (s syncer) awaitServed(ctx context.Context, objects []object) error {
	definitions := slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return o.GetKind() != definitionKind })
	return nodes.Each(ctx, definitions, func(ctx context.Context, o object) error {
		return describe(o, wait.PollUntilContextTimeout(ctx, pollInterval, waitLimit, true, func(ctx context.Context) (bool, error) {
			live, err := s.api(o).Get(ctx, o.GetName(), metav1.GetOptions{})
			if err != nil || !isOurs(live) {
				return true, err
			}
			definition, err := asDefinition(live)
			if apihelpers.IsCRDConditionFalse(definition, apiextensionsv1.NamesAccepted) {
				return true, apierrors.NewBadRequest(apihelpers.FindCRDCondition(definition, apiextensionsv1.NamesAccepted).Message)
			}
			return apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established), err
		}))
	})
}

func asDefinition(o object) (*apiextensionsv1.CustomResourceDefinition, error) {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	return definition, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, definition)
}
