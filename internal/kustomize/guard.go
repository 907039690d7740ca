package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// remote matches whatever kustomize would download or clone. It does both by
// itself, past any file system it is given, so such a path must never reach it.
var remote = regexp.MustCompile(`(?s)^(git::|https?:|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@.*[:/]|github\.com[:/])`)

func (fs *sandbox) checkKustomization(dir string, data []byte) error {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return err
	}
	k.FixKustomization()
	if len(k.HelmCharts) > 0 {
		return errors.New("helmCharts is not supported, since it runs a program; use a HelmRelease")
	}
	paths := slices.Concat(k.Resources, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Old fields load files too.
		paths = append(paths, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // Old fields load files too.
		paths = append(paths, string(patch))
	}
	for _, replacement := range k.Replacements {
		paths = append(paths, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		paths = append(paths, generatorPaths(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		paths = append(paths, generatorPaths(generator.KvPairSources)...)
	}
	for _, entry := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		named, err := fs.pluginPaths(dir, entry)
		if err != nil {
			return err
		}
		paths = append(paths, named...)
	}
	for _, name := range paths {
		if err := checkPath(dir, name); err != nil {
			return err
		}
	}
	return nil
}

func generatorPaths(sources types.KvPairSources) []string {
	paths := slices.Clone(sources.EnvSources)
	for _, file := range sources.FileSources {
		paths = append(paths, strings.Split(file, "=")...)
	}
	return paths
}

func checkPath(dir, name string) error {
	if remote.MatchString(strings.ToLower(name)) {
		return fmt.Errorf("%s is remote, and only the source's own files may be used", name)
	}
	if path.IsAbs(name) || !strings.HasPrefix(path.Join(dir, name)+"/", mount+"/") {
		return fmt.Errorf("path %s leads out of the source", name)
	}
	return nil
}

// pluginPaths returns the paths that a generator or transformer would load. It
// takes the configuration inline or from a file; a folder could patch it after
// it has been checked.
func (fs *sandbox) pluginPaths(dir, entry string) ([]string, error) {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	data, isFile := fs.content(path.Join(dir, entry))
	if isFile || !strings.ContainsAny(entry, "\n{") {
		if err := checkPath(dir, entry); err != nil {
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
				paths = append(paths, pathFields(item, slices.ContainsFunc([]string{"path", "paths", "files", "env", "envs", "targetFilePath"}, is))...)
			}
		}
	}
	return paths
}

// checkAliases refuses YAML whose aliases multiply it, as kustomize would expand
// them without bound. Strings are checked too, since patches are YAML in strings.
func checkAliases(data []byte) error {
	if (aliasCounter{}).text(data) > maxAliasedNodes {
		return fmt.Errorf("YAML aliases expand to more than %d values", maxAliasedNodes)
	}
	return nil
}

const maxAliasedNodes = 1_000_000

var documentBreak = regexp.MustCompile(`\n---.*\n`)

// aliasCounter remembers how many values each node expands to.
type aliasCounter map[*yaml.Node]int

func (c aliasCounter) text(data []byte) int {
	if !bytes.Contains(data, []byte("&")) || !bytes.Contains(data, []byte("*")) {
		return 0
	}
	total := 0
	// Kustomize splits documents before it parses them, so a broken one must not hide the next.
	for _, document := range documentBreak.Split(string(data), -1) {
		var root yaml.Node
		if yaml.Unmarshal([]byte(document), &root) == nil && len(root.Content) > 0 && root.Content[0].Kind != yaml.ScalarNode {
			total += c.node(&root)
		}
	}
	return total
}

func (c aliasCounter) node(n *yaml.Node) int {
	if size, seen := c[n]; seen {
		return size
	}
	// A node met again while it is being counted contains itself.
	c[n] = maxAliasedNodes + 1
	size := 1 + len(n.Value)/64 + c.text([]byte(n.Value))
	if n.Alias != nil {
		size += c.node(n.Alias)
	}
	for _, child := range n.Content {
		size += c.node(child)
	}
	c[n] = min(size, maxAliasedNodes+1)
	return c[n]
}
