package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aksle-dev/aksle/internal/arm"
)

var (
	unknownField = arm.NewRule("unknown-field", 400, "UnmarshalError", arm.Reported,
		"A cluster or pool has a field that the api-version lacks, from 2024-01-01 on. Earlier versions ignore it.")
	wrongType = arm.NewRule("wrong-json-type", 400, "UnmarshalError", arm.Reported, "A field has the wrong JSON type.")
	badValue  = arm.NewRule("field-constraint", 400, "InvalidParameter", arm.Inferred,
		"A required field is missing, or a value is outside the enum, range, length or pattern of its definition.")
)

// Check returns a request's fields in their proper spelling, without read-only and unset ones.
// Values that old already holds pass unchecked, since a GET at this version returns them.
func (v *Version) Check(request, old arm.Doc) (arm.Doc, error) { return v.CheckAt("", request, old) }

// CheckAt is Check for a request that holds only the object at path.
func (v *Version) CheckAt(path string, request, old arm.Doc) (arm.Doc, error) {
	if v.root == nil {
		return request.Clone(), nil
	}
	return v.checkObject(v.find(path), path, request, old)
}

func (v *Version) checkObject(f *field, at string, object, old arm.Doc) (arm.Doc, error) {
	checked := arm.Doc{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		child, name := f.child(key)
		path, value := strings.TrimPrefix(at+"."+name, "."), object[key]
		switch {
		case value == nil:
		case child == nil && (v.open || len(f.children) == 0):
			checked[key] = arm.Value(value)
		case child == nil && v.strict:
			return nil, unknownField.Refuse(path, "There is no field %s at api-version %s. The fields there are %s.",
				path, v.Key, strings.Join(v.Names(f.Path), ", "))
		case child == nil || child.ReadOnly:
		case v.unset(child, value):
		case checked[name] != nil:
			return nil, wrongType.Refuse(path, "The field %s is given twice, in different letter case.", path)
		default:
			var err error
			if checked[name], err = v.check(child, path, value, old[name]); err != nil {
				return nil, err
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(f.children)) {
		child := f.children[key]
		excused := old != nil && (old[child.name] == nil || child.kept)
		if path := strings.TrimPrefix(at+"."+child.name, "."); child.Required && !child.ReadOnly && checked[child.name] == nil && !excused {
			return nil, child.refuse(path, "is required")
		}
	}
	return checked, nil
}

// unset recognises the empty string, and a zero below the minimum, which clients send for "not given".
func (v *Version) unset(f *field, value any) bool {
	zero := value == json.Number("0") && f.Min != nil && *f.Min > 0 && !v.literal
	return f.name != "*" && (zero || value == "" && f.Type == "string")
}

func (v *Version) check(f *field, path string, value, old any) (any, error) {
	if kind := kindOf(value); f.Type != "any" && kind != f.Type && (kind != "integer" || f.Type != "number") {
		return nil, wrongType.Refuse(path, "The field %s must be of JSON type %s, but is of type %s.", path, f.Type, kind)
	}
	if f.Type == "any" {
		return arm.Value(value), nil
	}
	switch value := value.(type) {
	case arm.Doc:
		oldObject, _ := old.(arm.Doc)
		return v.checkObject(f, path, value, oldObject)
	case []any:
		items := make([]any, len(value))
		previous := indexItems(old)
		for i, item := range value {
			var err error
			if items[i], err = v.check(f.children["*"], fmt.Sprintf("%s[%d]", path, i), item, previous.match(i, item)); err != nil {
				return nil, err
			}
		}
		return items, nil
	case string:
		if value != old {
			return f.checkString(path, value)
		}
	case json.Number:
		if arm.Equal(value, old) {
			return old, nil
		}
		return f.checkNumber(path, value)
	}
	return value, nil
}

func kindOf(value any) string {
	switch value := value.(type) {
	case arm.Doc:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if n, err := value.Float64(); err == nil && n == math.Trunc(n) && math.Abs(n) < 1<<53 {
			return "integer"
		}
		return "number"
	}
	return "null"
}

func (f *field) checkString(path, value string) (any, error) {
	shown := fmt.Sprintf("is %.200q", value)
	if f.secret {
		shown = "is not valid"
	}
	switch length := utf8.RuneCountInString(value); {
	case len(f.Enum) > 0 && !f.anyValue:
		if i := slices.IndexFunc(f.Enum, func(allowed string) bool { return arm.Same(allowed, value) }); i >= 0 {
			return f.Enum[i], nil
		}
		return nil, f.refuse(path, "%s; it must be one of %s", shown, strings.Join(f.Enum, ", "))
	case length < f.MinLength:
		return nil, f.refuse(path, "%s; it must have at least %d characters", shown, f.MinLength)
	case f.MaxLength > 0 && length > f.MaxLength:
		return nil, f.refuse(path, "%s; it must have at most %d characters", shown, f.MaxLength)
	case f.pattern != nil && !f.pattern.MatchString(value):
		return nil, f.refuse(path, "%s; it must match %s", shown, f.Pattern)
	}
	return value, nil
}

func (f *field) checkNumber(path string, value json.Number) (any, error) {
	n, err := value.Float64()
	switch {
	case err != nil:
		return nil, f.refuse(path, "is %.50s, which is out of range", value)
	case f.Min != nil && n < float64(*f.Min):
		return nil, f.refuse(path, "is %.50s; it must be at least %d", value, *f.Min)
	case f.Max != nil && n > float64(*f.Max):
		return nil, f.refuse(path, "is %.50s; it must be at most %d", value, *f.Max)
	case f.Type == "integer":
		return arm.Value(int(n)), nil // 3.0 is 3
	}
	return value, nil
}

func (f *field) refuse(path, format string, args ...any) error {
	refusal := Refusal{Rule: badValue, Target: path}
	if f.refusal != nil {
		refusal = *f.refusal
	}
	return refusal.Rule.Refuse(refusal.Target, "The field %s %s.", path, fmt.Sprintf(format, args...))
}

// items finds the stored counterpart of an array's item: by name where items have names, else by position.
type items struct {
	inOrder []any
	byName  map[string]any
}

func indexItems(array any) items {
	index := items{byName: map[string]any{}}
	index.inOrder, _ = array.([]any)
	for _, item := range index.inOrder {
		if object, ok := item.(arm.Doc); ok {
			index.byName[object.Text("name")] = object
		}
	}
	return index
}

func (index items) match(position int, item any) any {
	if object, ok := item.(arm.Doc); ok && object.Text("name") != "" {
		return index.byName[object.Text("name")]
	}
	if position < len(index.inOrder) {
		return index.inOrder[position]
	}
	return nil
}
