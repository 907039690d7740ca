package helm

import (
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

// MergeValuesFiles replaces a chart's default values by the files that are named.
func MergeValuesFiles(chart, from source.Tree, names []string, ignoreMissing bool) (err error) {
	if len(names) == 0 {
		return nil
	}
	merged := map[string]any{}
	for _, name := range names {
		clean, err := source.CleanPath(name)
		if err != nil {
			return err
		}
		data, found := from[clean]
		if !found && !ignoreMissing {
			return fmt.Errorf("values file %s does not exist", name)
		}
		var values map[string]any
		if err := yaml.Unmarshal(plaintext.Clean(data), &values); err != nil {
			return fmt.Errorf("values file %s: %w", name, err)
		}
		merged = loader.MergeMaps(merged, values)
	}
	chart["values.yaml"], err = yaml.Marshal(merged)
	return err
}

// Assign sets one path as Helm's --set does; quotes keep a value a string. It reports whether it could: the
// parser's message would quote part of the value.
func Assign(values map[string]any, path, text string) bool {
	parse := strvals.ParseInto
	if len(text) > 1 && strings.ContainsRune(`"'`, rune(text[0])) && text[0] == text[len(text)-1] {
		parse, text = strvals.ParseIntoString, text[1:len(text)-1]
	}
	return parse(path+"="+text, values) == nil
}
