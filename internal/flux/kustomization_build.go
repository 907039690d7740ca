package flux

import (
	"context"
	"fmt"
	"maps"
	"reflect"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/kustomize"
	"github.com/aksle-dev/aksle/internal/source"
)

// build is a Kustomization's last, so that a pass which only undoes drift starts no process.
type build struct {
	request kustomize.Request
	objects []*unstructured.Unstructured
}

// objectsOf returns what a Kustomization should apply.
func (p *pass) objectsOf(
	ctx context.Context, k *kustomizev1.Kustomization, artifact *source.Artifact,
) ([]*unstructured.Unstructured, error) {
	variables, err := p.variables(ctx, k)
	if err != nil {
		return nil, err
	}
	if err := p.render(k, kustomize.Request{Files: artifact.Files, Dir: k.Spec.Path, Overlay: overlayOf(k.Spec),
		Variables: variables}); err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, object := range p.built.objects {
		if _, encrypted, _ := unstructured.NestedString(object.Object, "sops", "mac"); encrypted {
			return nil, unsupported(map[string]bool{"decrypting " + ssautils.FmtUnstructured(object) + " (SOPS)": true})
		}
		objects = append(objects, object.DeepCopy())
	}
	if common := k.Spec.CommonMetadata; common != nil {
		ssautils.SetCommonMetadata(objects, common.Labels, common.Annotations)
	}
	ssautils.SetCommonMetadata(objects, ownerLabels(k), nil)
	return objects, normalize.UnstructuredList(objects)
}

// render brings p.built up to date. A new commit or spec ends a build that is under way.
func (p *pass) render(k *kustomizev1.Kustomization, request kustomize.Request) error {
	if p.built != nil && reflect.DeepEqual(p.built.request, request) {
		p.built.request = request // lets go of an older artifact
		return nil
	}
	leave, err := p.engine.buildSlots.take(p.current)
	if err != nil {
		return errNotYet
	}
	defer leave()
	ctx, cancel := context.WithTimeout(p.current, timeoutOf(k))
	defer cancel()
	objects, err := kustomize.Job.Run(ctx, request, nil)
	switch {
	case err == nil:
		p.built = &build{request, objects}
	case p.current.Err() != nil:
		return errNotYet
	case ctx.Err() != nil:
		return fmt.Errorf("the build takes longer than the limit of %s, which is its timeout", timeoutOf(k))
	}
	return err
}

func overlayOf(spec kustomizev1.KustomizationSpec) kustomize.Overlay {
	overlay := kustomize.Overlay{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix, Patches: spec.Patches,
		Images: spec.Images, Components: spec.Components, IgnoreMissingComponents: spec.IgnoreMissingComponents,
	}
	for _, option := range spec.BuildMetadata {
		overlay.BuildMetadata = append(overlay.BuildMetadata, string(option))
	}
	return overlay
}

// variables returns nil if nothing is to be substituted.
func (p *pass) variables(ctx context.Context, k *kustomizev1.Kustomization) (map[string]string, error) {
	if k.Spec.PostBuild == nil {
		return nil, nil
	}
	variables := map[string]string{}
	for _, from := range k.Spec.PostBuild.SubstituteFrom {
		values, err := p.data(ctx, from.Kind, from.Name, from.Optional)
		if err != nil {
			return nil, err
		}
		maps.Copy(variables, values)
	}
	maps.Copy(variables, k.Spec.PostBuild.Substitute)
	if len(variables) == 0 && k.GetSubstituteStrategy() != kustomizev1.SubstituteStrategyAlways {
		return nil, nil
	}
	return variables, nil
}
