package present

import (
	"context"
	"iter"
	"net/http"
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

// History declares the actions through which `az aks operation` reads what was done to a cluster or a pool.
func History(missing func(arm.ID) error) []resource.Action {
	const since = "2023-10-02"
	return []resource.Action{
		{Method: http.MethodGet, Path: "operations", Summary: "Lists its operations, newest first.", Since: since,
			Read: func(_ context.Context, c *resource.Call) (any, error) {
				return arm.Doc{"value": slices.AppendSeq([]arm.Doc{}, operationsOn(c))}, nil
			}},
		{Method: http.MethodGet, Path: "operations/*", Summary: "Returns one of its operations, or the `latest`.", Since: since,
			Read: func(_ context.Context, c *resource.Call) (any, error) {
				for operation := range operationsOn(c) {
					if arm.Same(c.Args[0], "latest") || operation.Is("name", c.Args[0]) {
						return operation, nil
					}
				}
				return nil, missing(c.ID.Child("operations", c.Args[0]))
			}},
	}
}

// operationsOn goes back as far as the resource's create: what is older was done to another of its name.
func operationsOn(c *resource.Call) iter.Seq[arm.Doc] {
	return func(yield func(arm.Doc) bool) {
		for record := range c.View.OperationsBefore("") {
			o := resource.Peek[resource.Operation](record)
			if !o.Target.Is(c.ID) || o.Status == resource.Refused {
				continue
			}
			if arm.Same(arm.ID(o.Action).Name(), "delete") && o.Status == resource.Succeeded {
				return
			}
			doc := arm.Doc{"id": model.SpellID(c.Record.ID).Child("operations", o.ID), "name": o.ID, "status": o.Status, "startTime": o.Start}
			if !o.End.IsZero() {
				doc["endTime"] = o.End
			}
			if o.Error != nil {
				doc["error"] = o.Error
			}
			if !yield(doc) || o.Created {
				return
			}
		}
	}
}
