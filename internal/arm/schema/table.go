package schema

import (
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

//go:embed tables/*.jsonl
var tables embed.FS

// Header is the first line of a table.
type Header struct {
	Generated string   `json:"generated"`
	Described []string `json:"described"` // the api-versions whose fields the table holds
	Served    []string `json:"served"`    // all that Azure has published
}

// Facts is a line of a table. In a path, "*" stands for an array's items or a map's values.
type Facts struct {
	Path      string   `json:"path"`
	Type      string   `json:"type"`
	Required  bool     `json:"required,omitempty"`
	ReadOnly  bool     `json:"readOnly,omitempty"`
	Enum      []string `json:"enum,omitempty"`
	Min       *int64   `json:"min,omitempty"`
	Max       *int64   `json:"max,omitempty"`
	MinLength int      `json:"minLength,omitempty"`
	MaxLength int      `json:"maxLength,omitempty"`
	Pattern   string   `json:"pattern,omitempty"`
	In        [][2]int `json:"in,omitempty"` // first and last index in Described of each run of versions
}

func (f Facts) in(index int) bool {
	return slices.ContainsFunc(f.In, func(run [2]int) bool { return run[0] <= index && index <= run[1] })
}

func (f Facts) last() int { return f.In[len(f.In)-1][1] }

// TableFile names the table of a resource type.
func TableFile(resourceType string) string {
	return strings.ReplaceAll(strings.TrimPrefix(resourceType, "Microsoft."), "/", ".") + ".jsonl"
}

type table struct {
	Header
	lines []Facts
}

func readTable(resourceType string) (*table, error) {
	file, err := tables.Open("tables/" + TableFile(resourceType))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, decoder := &table{}, json.NewDecoder(file)
	for err = decoder.Decode(&t.Header); err == nil && decoder.More(); {
		var facts Facts
		err = decoder.Decode(&facts)
		t.lines = append(t.lines, facts)
	}
	if err != nil {
		return nil, fmt.Errorf("read the field table of %s: %w", resourceType, err)
	}
	// Where versions disagree, the newest has the last word.
	slices.SortStableFunc(t.lines, func(a, b Facts) int { return a.last() - b.last() })
	return t, nil
}

// field is a node in the tree of one api-version's fields.
type field struct {
	Facts
	pattern  *regexp.Regexp
	children map[string]*field // by lower-case name
	name     string
	kept     bool
	secret   bool
	anyValue bool
	refusal  *Refusal
}

// child returns the field that a key of an object names, in any case, and the key's proper spelling.
func (f *field) child(key string) (*field, string) {
	if child := f.children[strings.ToLower(key)]; child != nil && key != "*" {
		return child, child.name
	}
	return f.children["*"], key
}

func (f *field) at(path string) *field {
	for name := range strings.SplitSeq(path, ".") {
		if name == "" {
			break
		}
		key := strings.ToLower(name)
		if f.children[key] == nil {
			f.children[key] = &field{name: name, children: map[string]*field{}}
		}
		f = f.children[key]
	}
	return f
}
