package tenancy

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var groupVersionUnknown = arm.NewRule("api-version-resource-group", 400, "InvalidApiVersionParameter", arm.Reported, "A provider's api-version is used on a resource group.")

// groupVersions are the api-versions of Microsoft.Resources itself.
var groupVersions = strings.Fields(`
	2014-01-01 2014-04-01 2014-04-01-preview 2015-01-01 2015-11-01 2016-02-01 2016-06-01 2016-07-01 2016-09-01 2017-03-01
	2017-05-01 2017-05-10 2017-06-01 2017-08-01 2017-12-01 2018-01-01 2018-02-01 2018-05-01 2018-06-01 2018-07-01 2018-08-01
	2018-09-01 2018-11-01 2019-03-01 2019-05-01 2019-05-10 2019-06-01 2019-07-01 2019-08-01 2019-09-01 2019-10-01 2019-11-01
	2020-01-01 2020-05-01 2020-06-01 2020-07-01 2020-08-01 2020-09-01 2020-10-01 2021-01-01 2021-04-01 2022-01-01
	2022-03-01-preview 2022-05-01 2022-06-01 2022-09-01 2022-11-01-preview 2022-12-01 2023-03-01 2023-03-01-preview 2023-07-01
	2023-07-01-preview 2024-03-01 2024-06-01-preview 2024-07-01 2024-08-01 2024-11-01 2025-03-01 2025-04-01`)

// Azure's own versions are known up to here, so only a later one can be tomorrow's.
const groupVersionsKnownUntil = "2026-05-01"

func checkGroupVersion(apiVersion string) error {
	if slices.Contains(groupVersions, apiVersion) || apiVersion > groupVersionsKnownUntil {
		return nil
	}
	return groupVersionUnknown.Refuse("api-version", "Resource groups have no api-version %s. They have %s.", apiVersion, strings.Join(groupVersions, ", "))
}

func (d *Directory) groups() *resource.Type {
	return &resource.Type{
		Name: arm.GroupType, Scope: resource.InSubscription, Tracked: true, Patch: resource.PatchTags,
		Versions: groupVersions, CheckVersion: checkGroupVersion,
		Admit: admitGroup,
		List: func(c *resource.Call) ([]*resource.Record, error) {
			return filtered(c, c.View.List(arm.GroupType, c.ID))
		},
		// A group has nothing of its own to undo, but its contents go first, in the background.
		Finalize: func(context.Context, *resource.Work) error { return nil },
		Actions: []resource.Action{{
			Method: http.MethodGet, Path: "resources", Permission: "read", Summary: "Lists a group's resources.",
			Read: func(_ context.Context, c *resource.Call) (any, error) { return d.listResources(c) },
		}},
	}
}

func admitGroup(w *resource.Write) error {
	if !arm.ValidGroupName(w.ID.Name()) {
		return arm.Errorf(http.StatusBadRequest, "InvalidResourceGroup",
			"The group's name %q must be up to 90 letters, digits and - _ ( ) . characters, with no final dot.", w.ID.Name())
	}
	for key := range w.New.Body {
		if key != "location" && key != "tags" && key != "managedBy" {
			delete(w.New.Body, key)
		}
	}
	if managedBy := w.OldBody().Get("managedBy"); managedBy != nil {
		w.New.Body["managedBy"] = managedBy
	}
	return nil
}

func (d *Directory) listResources(c *resource.Call) (any, error) {
	page, err := resource.NewPage(c)
	if err != nil {
		return nil, err
	}
	keep, err := parseFilter(c.Query.Get("$filter"))
	if err != nil {
		return nil, err
	}
	for record := range c.View.Below(c.ID, page.After) {
		t := d.Catalog.Lookup(record.Type)
		if t == nil || !t.Tracked || t.Name == arm.GroupType || !keep(record) || !d.Allows(c.View, c.Caller, t.Name+"/read", record.ID) {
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
	keep, err := parseFilter(c.Query.Get("$filter"))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(records, func(r *resource.Record) bool { return !keep(r) }), nil
}

var filterTerm = regexp.MustCompile(`(?i)^\s*(?:(\w+)\s+eq\s+'((?:[^']|'')*)'|(\w+)\(\s*(?:'([^']*)')?\s*\))\s*(?:and\s|$)`)

// filterTerms reads the OData that clients send: terms such as "name eq 'x'" and "atScope()", joined by "and".
// Keys are in lower case.
func filterTerms(filter string, known ...string) (map[string]string, error) {
	terms := map[string]string{}
	for rest := strings.TrimSpace(filter); rest != ""; {
		m := filterTerm.FindStringSubmatch(rest)
		if m == nil || !slices.ContainsFunc(known, func(name string) bool { return arm.Same(name, m[1]+m[3]) }) {
			return nil, arm.Errorf(http.StatusBadRequest, "InvalidFilterInQueryString",
				"The filter %q is not supported. Join terms on %s with 'and'.", filter, strings.Join(known, ", ")).At("$filter")
		}
		terms[strings.ToLower(m[1]+m[3])] = strings.ReplaceAll(m[2]+m[4], "''", "'")
		rest = rest[len(m[0]):]
	}
	return terms, nil
}

func parseFilter(filter string) (func(*resource.Record) bool, error) {
	terms, err := filterTerms(filter, "resourceType", "name", "location", "resourceGroup", "tagName", "tagValue")
	return func(r *resource.Record) bool {
		facts := map[string]string{"resourcetype": r.Type, "name": r.ID.Name(), "location": r.Body.Text("location"), "resourcegroup": r.ID.Group()}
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
