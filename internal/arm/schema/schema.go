// Package schema knows which fields each api-version of a resource type has.
// One stored document is checked, merged and rendered for every version.
package schema

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
)

var (
	versionMissing = arm.NewRule("api-version-missing", 400, "MissingApiVersionParameter", arm.Reported,
		"The request has no `api-version`.")
	versionUnknown = arm.NewRule("api-version-unknown", 400, "NoRegisteredProviderFound", arm.Reported,
		"The type was never published at that api-version.")
	versionMalformed = arm.NewRule("api-version-malformed", 400, "InvalidApiVersionParameter", arm.Inferred,
		"The api-version is not a date with an optional suffix.")
)

var versionSuffix = regexp.MustCompile(`^(-[a-z]+)?$`)

// CheckVersion refuses a missing or malformed api-version.
func CheckVersion(apiVersion string) error {
	if apiVersion == "" {
		return versionMissing.Refuse("api-version", "Add the query parameter api-version, such as ?api-version=2025-10-01.")
	}
	date, suffix := splitVersion(apiVersion)
	if _, err := time.Parse(time.DateOnly, date); err != nil || !versionSuffix.MatchString(suffix) {
		return versionMalformed.Refuse("api-version", "The api-version %q is not of the form YYYY-MM-DD or YYYY-MM-DD-preview.", apiVersion)
	}
	return nil
}

func splitVersion(apiVersion string) (date, suffix string) {
	n := min(len(apiVersion), len(time.DateOnly))
	return apiVersion[:n], apiVersion[n:]
}

// Fields joins a type's generated table with what the definitions lack. Paths are as in Facts.
type Fields struct {
	Table string // the resource type
	// Secret fields are never returned, and are kept when an update leaves them out.
	Secret []string
	// Kept fields keep their value when an update leaves them out. Below a path that ends in ".**", all do.
	Kept []string
	// AnyValue fields take values beyond their enum, unchanged in case.
	AnyValue []string
	// Fractional fields take any number. The definitions call all numbers integers.
	Fractional []string
	// Refusals replaces InvalidParameter where a field's value is refused.
	Refusals map[string]Refusal
	// StrictFrom is the api-version from which unknown fields are refused. Before it they are dropped.
	StrictFrom string
	// Literal is an api-version whose own enums hold. At others, a value of any version will do, as on Azure.
	Literal string
	// Amend corrects the generated facts of a version.
	Amend func(apiVersion string, facts *Facts)

	mu       sync.Mutex
	table    *table
	versions map[string]*Version
}

// Refusal is the rule and target with which a field's value is refused.
type Refusal struct {
	Rule   *arm.Rule
	Target string
}

// Version is a type's fields at one api-version. Its zero value has no table, and takes any document.
type Version struct {
	// Key is the same for all api-versions that render alike.
	Key     string
	root    *field
	open    bool // unknown fields are kept
	strict  bool // unknown fields are refused
	literal bool
}

func (f *Fields) load() *table {
	if f.table == nil {
		var err error
		if f.table, err = readTable(f.Table); err != nil {
			panic(err) // the tables are compiled in
		}
		f.versions = map[string]*Version{}
	}
	return f.table
}

// Served lists the published api-versions, oldest first.
func (f *Fields) Served() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.load().Served
}

// At returns the fields at a well-formed api-version. A nil Fields serves every version.
func (f *Fields) At(apiVersion string) (*Version, error) {
	if f == nil {
		return &Version{}, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.load()
	date, _ := splitVersion(apiVersion)
	key := ""
	switch served := slices.Contains(t.Served, apiVersion); {
	case date > t.Described[len(t.Described)-1]:
		key = future
	// Previews are dated the second of a month, and the published list lacks some.
	case arm.IsPreview(apiVersion) && (served || strings.HasSuffix(date, "-02") && date > t.Served[0]):
		key = preview
	case served:
		index, found := slices.BinarySearch(t.Described, apiVersion)
		if !found {
			index = max(index-1, 0)
		}
		key = t.Described[index]
	default:
		return nil, versionUnknown.Refuse("api-version",
			"%s has no api-version %q. It has %s.", f.Table, apiVersion, strings.Join(t.Served, ", "))
	}
	if f.versions[key] == nil {
		f.versions[key] = f.build(key)
	}
	return f.versions[key], nil
}

// Both see every field of every version and keep unknown ones. A future version's enums are unknown too.
const (
	preview = "preview"
	future  = "future"
)

func (f *Fields) build(key string) *Version {
	v := &Version{Key: key, root: &field{children: map[string]*field{}}, open: key == preview || key == future, literal: key == f.Literal}
	v.strict = !v.open && f.StrictFrom != "" && key >= f.StrictFrom
	index := slices.Index(f.table.Described, key)
	enums, types := map[string][]string{}, map[string]string{}
	for _, facts := range f.table.lines {
		enums[facts.Path] = append(enums[facts.Path], facts.Enum...)
		if other, seen := types[facts.Path]; seen && other != facts.Type {
			facts.Type = "any"
		}
		types[facts.Path] = facts.Type
	}
	for _, facts := range f.table.lines {
		if !v.open && !facts.in(index) {
			continue
		}
		if len(facts.Enum) > 0 && key != f.Literal {
			facts.Enum = slices.Compact(slices.Sorted(slices.Values(enums[facts.Path])))
		}
		if v.open {
			facts.Type = types[facts.Path]
		}
		if slices.Contains(f.Fractional, facts.Path) {
			facts.Type = "number"
		}
		if facts.Path == "location" {
			facts.Required = false // the front door has its own code for that
		}
		if f.Amend != nil {
			f.Amend(key, &facts)
		}
		f.describe(v.root.at(facts.Path), facts, key)
	}
	return v
}

func (f *Fields) describe(node *field, facts Facts, key string) {
	node.Facts, node.pattern = facts, nil
	if facts.Pattern != "" {
		node.pattern = regexp.MustCompile(facts.Pattern)
	}
	node.secret = slices.Contains(f.Secret, facts.Path)
	node.anyValue = key == future || key != f.Literal && slices.Contains(f.AnyValue, facts.Path)
	node.kept = slices.ContainsFunc(f.Kept, func(kept string) bool {
		parent, deep := strings.CutSuffix(kept, ".**")
		return facts.Path == parent || deep && strings.HasPrefix(facts.Path, parent+".")
	})
	if refusal, ok := f.Refusals[facts.Path]; ok {
		node.refusal = &refusal
	}
}

// Has reports whether the version's definitions have the field at path.
func (v *Version) Has(path string) bool { return v.find(path) != nil }

// Names lists the fields of the object at path.
func (v *Version) Names(path string) []string {
	var names []string
	for _, child := range v.find(path).children {
		names = append(names, child.name)
	}
	slices.Sort(names)
	return names
}

func (v *Version) find(path string) *field {
	node := v.root
	for name := range strings.SplitSeq(path, ".") {
		if node != nil && name != "" {
			node = node.children[strings.ToLower(name)]
		}
	}
	return node
}
