package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	sigsyaml "sigs.k8s.io/yaml"
)

// remote matches whatever kustomize would download or clone. It does both by
// itself, past any file system it is given, so such a path must never reach it.
var remote = regexp.MustCompile(`(?s)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@.*[:/]|github\.com[:/])`)

// admitKustomization checks every path that a kustomization names, and replaces the remote ones by fetched copies.
func (fs *sandbox) admitKustomization(dir string, data []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, err
	}
	k.FixKustomization()
	if len(k.HelmCharts) > 0 {
		return nil, errors.New("helmCharts is not supported, since it runs a program; use a HelmRelease")
	}
	fs.prefetch(dir, k.Resources)
	var faults []error
	fetched := false
	visitPaths(&k, func(name string, mayBeEncrypted bool) string {
		local, err := fs.localPath(dir, name)
		faults, fetched = append(faults, err), fetched || local != name
		if mayBeEncrypted {
			fs.sealed[path.Join(dir, local)] = true
		}
		return local
	})
	for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		named, err := fs.pluginPaths(dir, entry)
		faults = append(faults, err)
		for _, name := range named {
			faults = append(faults, fs.checkPath(dir, name))
		}
	}
	if err := cmp.Or(faults...); err != nil || !fetched {
		return data, err
	}
	return sigsyaml.Marshal(k)
}

// visitPaths replaces each path of a kustomization, other than those of plugins, by what visit makes of it.
func visitPaths(k *types.Kustomization, visit func(name string, mayBeEncrypted bool) string) {
	for _, names := range [][]string{k.Resources, k.Components, k.Crds, k.Configurations} {
		for i := range names {
			names[i] = visit(names[i], false)
		}
	}
	if name := k.OpenAPI["path"]; name != "" {
		k.OpenAPI["path"] = visit(name, false)
	}
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} { //nolint:staticcheck // Old fields load files too.
		for i := range patches {
			patches[i].Path = visit(patches[i].Path, true)
		}
	}
	merges := k.PatchesStrategicMerge //nolint:staticcheck // Old fields load files too.
	for i := range merges {
		merges[i] = types.PatchStrategicMerge(visit(string(merges[i]), true))
	}
	for i := range k.Replacements {
		k.Replacements[i].Path = visit(k.Replacements[i].Path, false)
	}
	generator := func(sources types.KvPairSources, secret bool) {
		for i, name := range sources.EnvSources {
			sources.EnvSources[i] = visit(name, secret)
		}
		for i, entry := range sources.FileSources {
			key, name, hasKey := strings.Cut(entry, "=")
			if !hasKey {
				key, name = path.Base(entry), entry
			}
			if local := visit(name, secret); local != name {
				sources.FileSources[i] = key + "=" + local
			}
		}
	}
	for _, g := range k.ConfigMapGenerator {
		generator(g.KvPairSources, false)
	}
	for _, g := range k.SecretGenerator {
		generator(g.KvPairSources, true)
	}
}

// localPath returns a path that kustomize may be given in place of one that a kustomization names.
func (fs *sandbox) localPath(dir, name string) (string, error) {
	if !remote.MatchString(strings.ToLower(name)) {
		return name, fs.checkPath(dir, name)
	}
	found := fs.find(fetch, name)
	if found.Failure != "" {
		return name, fmt.Errorf("%s is remote, and cannot be fetched: %s", shown(name), found.Failure)
	}
	// Kustomize takes no absolute path for a base.
	return strings.Repeat("../", strings.Count(dir, "/")) + found.Path[1:], nil
}

var userOrToken = regexp.MustCompile(`//[^/@]*@|\?.*(token|sig)=.*`)

// shown leaves a password or token out of an address.
func shown(address string) string {
	return userOrToken.ReplaceAllStringFunc(address, func(secret string) string { return secret[:strings.LastIndex(secret[:2], "/")+1] })
}

func (fs *sandbox) checkPath(dir, name string) error {
	if remote.MatchString(strings.ToLower(name)) {
		return fmt.Errorf("%s is remote, and a plugin may use only the source's own files", shown(name))
	}
	target := path.Join(dir, name)
	if path.IsAbs(name) || !strings.HasPrefix(target+"/", rootOf(dir)+"/") && !fs.isFetched(target) {
		return fmt.Errorf("path %s leads out of the source", name)
	}
	return nil
}

// isFetched knows the paths that have taken the place of remote ones.
func (fs *sandbox) isFetched(name string) bool {
	for _, a := range fs.answers {
		if a.Path == name {
			return true
		}
	}
	return false
}

// pluginPaths returns the paths that a generator or transformer would load. It
// takes the configuration inline or from a file; a folder could patch it after
// it has been checked.
func (fs *sandbox) pluginPaths(dir, entry string) ([]string, error) {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	data, isFile := fs.content(path.Join(dir, entry))
	if isFile || !strings.ContainsAny(entry, "\n{") {
		if err := fs.checkPath(dir, entry); err != nil {
			return nil, err
		}
	}
	if !isFile {
		data = []byte(entry)
	}
	if err := checkAliases(data); err != nil {
		return nil, err
	}
	configs, err := factory.SliceFromBytes(data)
	if err != nil || fs.IsDir(path.Join(dir, entry)) || len(configs) == 0 {
		return nil, fmt.Errorf("%s must be the configuration of a built-in plugin, inline or in a file", entry)
	}
	// An entry that reads both as a file's name and as YAML would be checked as one and used as the other.
	if inline, err := factory.SliceFromBytes([]byte(entry)); isFile && err == nil && len(inline) > 0 {
		return nil, fmt.Errorf("%s is both a file and a configuration", entry)
	}
	paths := []string{entry}
	for _, config := range configs {
		if config.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			return nil, fmt.Errorf("%s %s is a plugin, and only built-in ones may run", config.GetKind(), config.GetName())
		}
		fields, err := config.Map()
		if err != nil {
			return nil, err
		}
		paths = append(paths, pathFields(fields, false)...)
	}
	return paths, nil
}

func pathFields(value any, isPath bool) []string {
	var paths []string
	switch value := value.(type) {
	case string:
		if isPath {
			return append(strings.Split(value, "="), value)
		}
	case []any:
		for _, item := range value {
			paths = append(paths, pathFields(item, isPath)...)
		}
	case map[string]any:
		for key, item := range value {
			is := func(field string) bool { return strings.EqualFold(field, key) }
			// The path of a field specification lies within an object.
			if !slices.ContainsFunc([]string{"fieldSpecs", "metadata"}, is) {
				paths = append(paths, pathFields(item,
					slices.ContainsFunc([]string{"path", "paths", "files", "env", "envs", "targetFilePath"}, is))...)
			}
		}
	}
	return paths
}
