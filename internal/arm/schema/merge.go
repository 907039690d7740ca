package schema

import "github.com/aksle-dev/aksle/internal/arm"

// Carry completes a checked request with what it could not or need not say: fields that this version
// cannot see, and read-only, secret and kept ones.
func (v *Version) Carry(request, old arm.Doc) {
	if v.root != nil {
		v.carry(v.root, request, old, false)
	}
}

// carry with hiddenOnly set fills an object that the request left out.
func (v *Version) carry(f *field, object, old arm.Doc, hiddenOnly bool) {
	for key, oldValue := range old {
		child, _ := f.child(key)
		oldObject, _ := oldValue.(arm.Doc)
		switch value := object[key].(type) {
		case arm.Doc:
			if child != nil {
				v.carry(child, value, oldObject, false)
			}
		case []any:
			if child != nil && child.Type == "array" {
				v.carryItems(child.children["*"], value, indexItems(oldValue))
			}
		case nil:
			if v.survives(f, child, hiddenOnly) {
				object[key] = arm.Value(oldValue)
			} else if child != nil && child.name != "*" && oldObject != nil {
				hidden := arm.Doc{}
				if v.carry(child, hidden, oldObject, true); len(hidden) > 0 {
					object[key] = hidden
				}
			}
		}
	}
}

func (v *Version) survives(parent, child *field, hiddenOnly bool) bool {
	if child == nil {
		return !v.open && len(parent.children) > 0
	}
	return child.kept && child.name != "*" || !hiddenOnly && (child.ReadOnly || child.secret)
}

func (v *Version) carryItems(f *field, array []any, old items) {
	for i, item := range array {
		object, isObject := item.(arm.Doc)
		if oldObject, ok := old.match(i, item).(arm.Doc); ok && isObject {
			v.carry(f, object, oldObject, false)
		}
	}
}

// Render returns a copy of a stored document without secrets, and without the fields that this version lacks.
func (v *Version) Render(doc arm.Doc) arm.Doc {
	if v.root == nil {
		return doc.Clone()
	}
	return v.renderObject(v.root, doc)
}

func (v *Version) renderObject(f *field, object arm.Doc) arm.Doc {
	rendered := make(arm.Doc, len(object))
	for key, value := range object {
		switch child, _ := f.child(key); {
		case child == nil && (v.open || len(f.children) == 0):
			rendered[key] = arm.Value(value)
		case child != nil && !child.secret:
			rendered[key] = v.render(child, value)
		}
	}
	return rendered
}

func (v *Version) render(f *field, value any) any {
	if object, ok := value.(arm.Doc); ok && f.Type == "object" {
		return v.renderObject(f, object)
	}
	if array, ok := value.([]any); ok && f.Type == "array" {
		rendered := make([]any, len(array))
		for i, item := range array {
			rendered[i] = v.render(f.children["*"], item)
		}
		return rendered
	}
	return arm.Value(value)
}
