// Package kustomize turns a folder of an untrusted source into Kubernetes
// objects, as Flux does. It sees only the source's files: no disk, no network
// and no plugins.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/source"
)

// MaxObjects caps what one build may give.
const MaxObjects = 10_000

// Overlay is what a Flux object adds to the folder's own kustomization.
type Overlay struct {
	Namespace, NamePrefix, NameSuffix string
	Patches                           []fluxkustomize.Patch
	Images                            []fluxkustomize.Image
	Components, BuildMetadata         []string
	IgnoreMissingComponents           bool
}

func (o Overlay) isEmpty() bool {
	return o.Namespace+o.NamePrefix+o.NameSuffix == "" && len(o.Patches)+len(o.Images)+len(o.Components)+len(o.BuildMetadata) == 0
}

// Build renders a folder. One with no kustomization file stands for every
// manifest and kustomization below it.
func Build(ctx context.Context, files source.Tree, dir string, overlay Overlay) ([]*unstructured.Unstructured, error) {
	dir, err := source.CleanPath(dir)
	if err != nil {
		return nil, err
	}
	fs := newSandbox(ctx, files)
	dir = path.Join(mount, dir)
	if !fs.IsDir(dir) {
		return nil, fmt.Errorf("path %s is not a folder of the source", relative(dir))
	}
	resources, err := fs.build(dir, overlay)
	if err != nil {
		// Kustomize buries a refused read under its own guesses.
		if fs.refusal != nil {
			err = fs.refusal
		}
		return nil, errors.New(strings.ReplaceAll(err.Error(), mount+"/", ""))
	}
	return toObjects(resources)
}

func (fs *sandbox) build(dir string, overlay Overlay) ([]*resource.Resource, error) {
	file, kustomization, err := fs.kustomizationOf(dir)
	if err != nil {
		return nil, err
	}
	if overlay.isEmpty() && fs.onlyListsFiles(dir, kustomization) {
		return fs.concatenate(dir, kustomization.Resources)
	}
	overlay.addTo(kustomization, fs, dir)
	if kustomization.CheckEmpty() != nil {
		return nil, nil
	}
	if fs.overrides[file], err = yaml.Marshal(kustomization); err != nil {
		return nil, err
	}
	built, err := krusty.MakeKustomizer(&krusty.Options{
		LoadRestrictions: types.LoadRestrictionsNone,
		PluginConfig:     types.DisabledPluginConfig(),
	}).Run(fs, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return built.Resources(), nil
}

// kustomizationOf reads the folder's kustomization, or makes one up.
func (fs *sandbox) kustomizationOf(dir string) (string, *types.Kustomization, error) {
	var kustomization types.Kustomization
	file, found := fs.kustomizationFile(dir)
	if !found {
		kustomization.Resources = fs.manifestsBelow(dir)
		kustomization.FixKustomization()
		return path.Join(dir, konfig.DefaultKustomizationFileName()), &kustomization, nil
	}
	data, err := fs.ReadFile(file)
	if err != nil {
		return "", nil, err
	}
	err = kustomization.Unmarshal(data)
	kustomization.FixKustomization()
	return file, &kustomization, err
}

// onlyListsFiles reports whether a kustomization transforms nothing. A folder
// among its resources may rename what its neighbours refer to.
func (fs *sandbox) onlyListsFiles(dir string, k *types.Kustomization) bool {
	rest := *k
	rest.Resources = nil
	return rest.CheckEmpty() != nil && !slices.ContainsFunc(k.Resources, func(name string) bool { return fs.IsDir(path.Join(dir, name)) })
}

// concatenate does without kustomize, whose time grows with the square of the
// number of objects.
func (fs *sandbox) concatenate(dir string, files []string) ([]*resource.Resource, error) {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	var all []*resource.Resource
	origins := map[resid.ResId]string{}
	for _, name := range files {
		file := path.Join(dir, name)
		data, err := fs.ReadFile(file)
		if err != nil {
			return nil, err
		}
		resources, err := factory.SliceFromBytes(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, r := range resources {
			if first, taken := origins[r.CurId()]; taken {
				return nil, fmt.Errorf("%s: %s %s is also in %s", file, r.GetKind(), r.GetName(), first)
			}
			origins[r.CurId()] = file
			if local, marked := r.GetAnnotations()[konfig.IgnoredByKustomizeAnnotation]; !marked || local == "false" {
				all = append(all, r)
			}
		}
	}
	return all, nil
}

func (o Overlay) addTo(k *types.Kustomization, fs *sandbox, dir string) {
	if o.Namespace != "" {
		k.Namespace = o.Namespace
	}
	if o.NamePrefix != "" {
		k.NamePrefix = o.NamePrefix
	}
	if o.NameSuffix != "" {
		k.NameSuffix = o.NameSuffix
	}
	k.BuildMetadata = append(k.BuildMetadata, o.BuildMetadata...)
	for _, component := range o.Components {
		if !o.IgnoreMissingComponents || fs.IsDir(path.Join(dir, component)) {
			k.Components = append(k.Components, component)
		}
	}
	for _, p := range o.Patches {
		patch := types.Patch{Patch: p.Patch}
		if t := p.Target; t != nil {
			patch.Target = &types.Selector{
				ResId:         resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Name: t.Name, Namespace: t.Namespace},
				LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
			}
		}
		k.Patches = append(k.Patches, patch)
	}
	for _, image := range o.Images {
		i := slices.IndexFunc(k.Images, func(own types.Image) bool { return own.Name == image.Name })
		if i < 0 {
			i, k.Images = len(k.Images), append(k.Images, types.Image{Name: image.Name})
		}
		if image.NewName != "" {
			k.Images[i].NewName = image.NewName
		}
		if image.NewTag != "" || image.Digest != "" {
			k.Images[i].NewTag, k.Images[i].Digest = image.NewTag, image.Digest
		}
	}
}

func toObjects(resources []*resource.Resource) ([]*unstructured.Unstructured, error) {
	if len(resources) > MaxObjects {
		return nil, fmt.Errorf("the build gives %d objects; the limit is %d", len(resources), MaxObjects)
	}
	objects := make([]*unstructured.Unstructured, len(resources))
	for i, r := range resources {
		objects[i] = &unstructured.Unstructured{}
		data, err := r.MarshalJSON()
		if err == nil {
			err = objects[i].UnmarshalJSON(data)
		}
		if err == nil && r.GetApiVersion() == "" {
			err = errors.New("it has no apiVersion")
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", r.GetKind(), r.GetName(), err)
		}
	}
	return objects, nil
}
