package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

const chartFile = "Chart.yaml"

// Metadata reads a chart's Chart.yaml.
func Metadata(files source.Tree) (*chartv2.Metadata, error) {
	data, ok := files[chartFile]
	if !ok {
		return nil, errors.New("there is no " + chartFile)
	}
	var metadata chartv2.Metadata
	if err := yaml.Unmarshal(plaintext.Clean(data), &metadata); err != nil {
		return nil, fmt.Errorf("%s: %w", chartFile, err)
	}
	return &metadata, nil
}

// Package drops from a chart's folder what its .helmignore names.
func Package(files source.Tree) (source.Tree, error) {
	rules, err := ignore.Parse(bytes.NewReader(plaintext.Clean(files[ignore.HelmIgnore])))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	kept := source.Tree{}
	for name, data := range files {
		ignored := rules.Ignore(name, entry{})
		for dir := path.Dir(name); dir != "." && !ignored; dir = path.Dir(dir) {
			ignored = rules.Ignore(dir, entry{dir: true})
		}
		if !ignored {
			kept[name] = data
		}
	}
	return kept, nil
}

// entry answers the one question that ignore rules ask of a file.
type entry struct {
	fs.FileInfo
	dir bool
}

func (e entry) IsDir() bool { return e.dir }

func definitionsOf(files source.Tree) ([]*unstructured.Unstructured, error) {
	chart, err := loadChart(files, false)
	if err != nil {
		return nil, err
	}
	var all []*unstructured.Unstructured
	for _, crd := range chart.CRDObjects() {
		objects, err := ssautils.ReadObjects(bytes.NewReader(crd.File.Data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", crd.Filename, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

func loadChart(files source.Tree, validating bool) (*chartv2.Chart, error) {
	var buffered []*archive.BufferedFile
	for _, name := range files.Names() {
		buffered = append(buffered, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(files[name], []byte("\uFEFF"))})
	}
	chart, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, fmt.Errorf("load the chart: %w", err)
	}
	for _, wanted := range chart.Metadata.Dependencies {
		if !slices.ContainsFunc(chart.Dependencies(), func(c *chartv2.Chart) bool { return c.Name() == wanted.Name }) {
			return nil, fmt.Errorf("dependency %s is not in the chart's charts folder", wanted.Name)
		}
	}
	if validating {
		return chart, checkSchemas(chart)
	}
	return chart, nil
}

// checkSchemas refuses a values schema that refers to another document: Helm
// would read that from the host's disk or fetch it unguarded.
func checkSchemas(chart *chartv2.Chart) error {
	if len(chart.Schema) > 0 {
		var schema any
		err := json.Unmarshal(chart.Schema, &schema)
		if err == nil {
			err = checkReferences(schema)
		}
		if err != nil {
			return fmt.Errorf("values.schema.json of chart %s: %w", chart.Name(), err)
		}
	}
	for _, subchart := range chart.Dependencies() {
		if err := checkSchemas(subchart); err != nil {
			return err
		}
	}
	return nil
}

// builtInDraft matches the meta-schemas that the validator carries with it.
var builtInDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)

func checkReferences(value any) error {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if err := checkReferences(item); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, item := range value {
			target, isText := item.(string)
			refers := key == "$ref" || key == "$dynamicRef" || key == "$recursiveRef" || key == "$schema"
			if refers && isText && !strings.HasPrefix(target, "#") && !builtInDraft.MatchString(target) {
				return fmt.Errorf("%s %q lies outside the schema; inline it, or disable schema validation", key, target)
			}
			if err := checkReferences(item); err != nil {
				return err
			}
		}
	}
	return nil
}
