package flux

import (
	"context"
	"fmt"
	"maps"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/kube"
	"github.com/aksle-dev/aksle/internal/kustomize"
	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/source"
)

// objectsOf returns what a Kustomization should apply.
func (p *pass) objectsOf(
	ctx context.Context, k *kustomizev1.Kustomization, artifact *source.Artifact,
) ([]*unstructured.Unstructured, error) {
	request, err := p.buildRequest(ctx, k)
	if err != nil {
		return nil, err
	}
	if err := p.build(k, request, kustomize.Files{Source: artifact, Fetch: p.fetcher.Remote}); err != nil {
		return nil, err
	}
	p.secrets.Add(p.built.Decrypted...)
	var objects []*unstructured.Unstructured
	for _, object := range p.built.Objects {
		objects = append(objects, object.DeepCopy())
	}
	if common := k.Spec.CommonMetadata; common != nil {
		ssautils.SetCommonMetadata(objects, common.Labels, common.Annotations)
	}
	ssautils.SetCommonMetadata(objects, ownerLabels(k), nil)
	return objects, normalize.UnstructuredList(objects)
}

// build brings p.built up to date. A new commit or spec ends a build that is under way.
func (p *pass) build(k *kustomizev1.Kustomization, request kustomize.Request, files kustomize.Files) error {
	// Downloads wait for a slot, as builds do.
	remote := p.built.HasRemotes()
	if !remote && p.built.Holds(p.current, request, files) {
		return nil
	}
	leave, err := p.engine.buildSlots.take(p.current)
	if err != nil {
		return errNotYet
	}
	defer leave()
	ctx, cancel := context.WithTimeout(p.current, timeoutOf(k))
	defer cancel()
	if remote && p.built.Holds(ctx, request, files) {
		return nil
	}
	built, err := kustomize.Run(ctx, request, files)
	switch {
	case err == nil:
		p.built = built
	case p.current.Err() != nil:
		return errNotYet
	case ctx.Err() != nil:
		return fmt.Errorf("the build takes longer than the limit of %s, which is its timeout", timeoutOf(k))
	}
	return err
}

func (p *pass) buildRequest(ctx context.Context, k *kustomizev1.Kustomization) (request kustomize.Request, err error) {
	spec := k.Spec
	request = kustomize.Request{Dir: spec.Path, Strict: p.settings.StrictSubstitution(), Overlay: kustomize.Overlay{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix, Patches: spec.Patches,
		Images: spec.Images, Components: spec.Components, IgnoreMissingComponents: spec.IgnoreMissingComponents,
	}}
	if request.Variables, err = p.variables(ctx, spec.PostBuild); err != nil || spec.Decryption == nil {
		return request, err
	}
	if request.Keys = map[string]string{}; spec.Decryption.SecretRef != nil {
		request.Keys, err = p.data(ctx, "Secret", spec.Decryption.SecretRef.Name, false)
	}
	return request, err
}

// variables returns nil if nothing is to be substituted.
func (p *pass) variables(ctx context.Context, postBuild *kustomizev1.PostBuild) (map[string]string, error) {
	if postBuild == nil {
		return nil, nil
	}
	variables := map[string]string{}
	for _, from := range postBuild.SubstituteFrom {
		values, err := p.data(ctx, from.Kind, from.Name, from.Optional)
		if err != nil {
			return nil, err
		}
		maps.Copy(variables, values)
	}
	if maps.Copy(variables, postBuild.Substitute); len(variables) == 0 {
		return nil, nil
	}
	return variables, nil
}

// guardRealValues keeps placeholders from replacing an object that someone made with the real values.
func (p *pass) guardRealValues(ctx context.Context, actor *kube.Cluster, objects []*unstructured.Unstructured) error {
	hasPlaceholders := func(o *unstructured.Unstructured) bool {
		return o.GetAnnotations()[kustomize.PlaceholderAnnotation] != ""
	}
	var subjects []string
	for _, object := range objects {
		if !hasPlaceholders(object) {
			continue
		}
		subjects = append(subjects, ssautils.FmtUnstructured(object))
		live, err := actor.Reread(ctx, object)
		if err == nil && !hasPlaceholders(live) {
			kube.LeaveIfPresent(object)
		} else if err != nil && !kube.IsGone(err) {
			return fmt.Errorf("%s: %w", ssautils.FmtUnstructured(object), err)
		}
	}
	if len(subjects) > 0 {
		p.note(notice.Assumed, "%s (of %d such objects) is encrypted with a key in a cloud's key service, so its values are placeholders. "+
			"To have the real ones, encrypt it for an age key too, and name that in spec.decryption.", subjects[0], len(subjects))
	}
	return nil
}
