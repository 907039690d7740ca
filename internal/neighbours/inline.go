package neighbours

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// inlineChildren are child resources that their parent also shows, and takes, as an array in its properties.
type inlineChildren struct {
	typeName string
	field    string
}

func (c inlineChildren) join(view *resource.View, parent *resource.Record, body arm.Doc) {
	items := []any{}
	for _, child := range view.List(c.typeName, parent.ID) {
		item := child.Body.Clone()
		item["id"], item["name"], item["type"] = string(child.ID), child.ID.Name(), c.typeName
		item.Set("properties.provisioningState", child.State)
		items = append(items, item)
	}
	body.Ensure("properties")[c.field] = items
}

// split makes the children match the request's array. A request without the array leaves them alone.
// MayDelete, which may be nil, can refuse the removal of one.
func (c inlineChildren) split(w *resource.Write, mayDelete func(*resource.View, arm.ID) error) error {
	path := "properties." + c.field
	given, items := w.New.Body.Has(path), w.New.Body.Objects(path)
	w.New.Body.Delete(path)
	listed := map[string]bool{}
	for _, item := range items {
		name := item.Text("name")
		id := w.New.ID.Child(c.field, name)
		if name == "" || !arm.ValidName(name) || listed[id.Key()] {
			return arm.Invalid(path, "Each of the %s needs a valid name of its own; %q is not one.", c.field, name)
		}
		listed[id.Key()] = true
		body := arm.Doc{"properties": item.Ensure("properties")}
		body.Delete("properties.provisioningState")
		if old := w.Tx.Get(id); old == nil || !arm.Equal(old.Body, body) {
			w.Tx.Put(resource.NewRecord(id, c.typeName, body))
		}
	}
	for _, child := range w.Tx.List(c.typeName, w.ID) {
		if !given || listed[child.ID.Key()] {
			continue
		}
		if mayDelete != nil {
			if err := mayDelete(w.Tx.View, child.ID); err != nil {
				return err
			}
		}
		w.Tx.Delete(child.ID)
	}
	return nil
}
