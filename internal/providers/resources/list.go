package resources

import (
	"slices"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func (s *Service) listResources(c *resource.Call) (any, error) {
	page, err := resource.NewPage(c)
	if err != nil {
		return nil, err
	}
	keep, err := parseFilter(c)
	if err != nil {
		return nil, err
	}
	for record := range c.View.Below(c.ID, page.After) {
		t := s.Catalog.Lookup(record.Type)
		if t == nil || !t.Tracked || t.Name == arm.GroupType || !keep(record) || !s.Allows(c.View, c.Caller, t.Name+"/read", record.ID) {
			continue
		}
		entry := arm.Doc{"id": record.ID, "name": record.ID.Name(), "type": record.Type, "provisioningState": record.State}
		for _, key := range []string{"location", "tags", "sku", "kind"} {
			if record.Body.Has(key) {
				entry[key] = record.Body[key]
			}
		}
		if t.OnlyStored {
			entry[resource.OnlyStoredField] = true
		}
		if !page.AddValue(record.ID, entry) {
			break
		}
	}
	return page.JSON(), nil
}

func filtered(c *resource.Call, records []*resource.Record) ([]*resource.Record, error) {
	keep, err := parseFilter(c)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(records, func(r *resource.Record) bool { return !keep(r) }), nil
}

func parseFilter(c *resource.Call) (func(*resource.Record) bool, error) {
	terms, err := c.FilterTerms("resourceType", "name", "location", "resourceGroup", "tagName", "tagValue")
	return func(r *resource.Record) bool {
		facts := map[string]string{
			"resourcetype": r.Type, "name": r.ID.Name(), "location": r.Body.Text("location"), "resourcegroup": r.ID.Group(),
		}
		for name, value := range r.Body.TextMap("tags") {
			if arm.Same(name, terms["tagname"]) {
				facts["tagname"], facts["tagvalue"] = name, value
			}
		}
		for key, want := range terms {
			if !arm.Same(facts[key], want) {
				return false
			}
		}
		return true
	}, err
}
