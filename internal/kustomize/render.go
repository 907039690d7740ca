// Package kustomize turns a folder of an untrusted source into Kubernetes
// objects, as Flux does. It sees only the files that its parent hands it: no disk,
// no network and no plugins.
package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/sops"
	"github.com/aksle-dev/aksle/internal/source"
)

// MaxObjects caps what one build may give.
const MaxObjects = 10_000

// Overlay is what a Flux object adds to the folder's own kustomization.
type Overlay struct {
	Namespace, NamePrefix, NameSuffix string
	Patches                           []fluxkustomize.Patch
	Images                            []fluxkustomize.Image
	Components                        []string
	IgnoreMissingComponents           bool
}

// onlyPatchesAnnotated reports whether all that the overlay does is to patch objects chosen by their annotations.
func (o Overlay) onlyPatchesAnnotated() bool {
	return o.Namespace+o.NamePrefix+o.NameSuffix == "" && len(o.Images)+len(o.Components) == 0 &&
		!slices.ContainsFunc(o.Patches, func(p fluxkustomize.Patch) bool { return p.Target == nil || p.Target.AnnotationSelector == "" })
}

// mayPatch leaves a selector that cannot be read for kustomize to report.
func (o Overlay) mayPatch(r *resource.Resource) bool {
	return slices.ContainsFunc(o.Patches, func(p fluxkustomize.Patch) bool {
		matches, err := r.MatchesAnnotationSelector(p.Target.AnnotationSelector)
		return matches || err != nil
	})
}

// Apply puts manifests through an overlay, in this process.
func Apply(ctx context.Context, manifests string, overlay Overlay) ([]*unstructured.Unstructured, error) {
	files := Files{Source: &source.Artifact{Files: source.Tree{"manifests.yaml": []byte(manifests)}}}
	result, err := Request{Overlay: overlay}.buildHere(ctx, files)
	return result.Objects, err
}

func (r Request) buildHere(ctx context.Context, files Files) (Result, error) {
	library := newLibrary(files, nil)
	return r.build(ctx, func(asked []question) []answer { return library.answerAll(ctx, asked) })
}

// build renders a folder. One with no kustomization file stands for every manifest and kustomization below it.
func (r Request) build(ctx context.Context, ask asker) (result Result, err error) {
	fs := newSandbox(ctx, ask)
	if r.Keys != nil {
		fs.decrypter = &sops.Decrypter{}
		if fs.decrypter.Keys, err = sops.ParseKeys(r.Keys); err != nil {
			return result, err
		}
	}
	result.Objects, err = r.objects(fs)
	// Kustomize buries a refused read under its own guesses.
	err = cmp.Or(fs.refusal, err)
	if fs.decrypter != nil {
		result.Decrypted = fs.decrypter.Plain
	}
	if err != nil {
		var secrets plaintext.Redactor
		secrets.Add(result.Decrypted...)
		return Result{}, errors.New(secrets.Redact(fs.readable(err.Error())))
	}
	return result, nil
}

func (r Request) objects(fs *sandbox) ([]*unstructured.Unstructured, error) {
	dir, err := source.CleanPath(r.Dir)
	if err != nil {
		return nil, err
	}
	if !fs.IsDir(path.Join(mount, dir)) {
		return nil, fmt.Errorf("path %s is not a folder of the source", dir)
	}
	resources, err := fs.build(path.Join(mount, dir), r.Overlay)
	if err != nil {
		return nil, err
	}
	objects, err := toObjects(resources)
	if err == nil {
		err = fs.decryptAll(objects)
	}
	if err == nil && r.Variables != nil {
		err = substituteAll(objects, r.Variables, r.Strict)
	}
	return objects, err
}

func (fs *sandbox) build(dir string, overlay Overlay) ([]*resource.Resource, error) {
	file, kustomization, err := fs.kustomizationOf(dir)
	if err != nil {
		return nil, err
	}
	if overlay.onlyPatchesAnnotated() && fs.onlyListsFiles(dir, kustomization) {
		resources, err := fs.concatenate(dir, kustomization.Resources)
		if err != nil || !slices.ContainsFunc(resources, overlay.mayPatch) {
			return resources, err
		}
	}
	overlay.addTo(kustomization, fs, dir)
	if kustomization.CheckEmpty() != nil {
		return nil, nil
	}
	data, err := yaml.Marshal(kustomization)
	if err != nil {
		return nil, err
	}
	fs.override(file, data)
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
		kustomization.Resources = fs.manifestsBelow(dir, ".")
		fs.prefetch(dir, kustomization.Resources)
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
