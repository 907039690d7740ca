package resources

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

var groupVersionUnknown = arm.NewRule("api-version-resource-group", 400, "InvalidApiVersionParameter", arm.Reported,
	"A provider's api-version is used on a resource group.")

var (
	groupNameInvalid = arm.NewRule("group-name", 400, "InvalidResourceGroup", arm.Inferred,
		"A group's name is not up to 90 letters, digits and `- _ ( ) .`, or ends in a dot.")
	groupMisplaced = arm.NewRule("group-path", 404, "InvalidResourceType", arm.Inferred,
		"A group is put anywhere but directly below its subscription.")
)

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
	return groupVersionUnknown.Refuse("api-version",
		"Resource groups have no api-version %s. They have %s.", apiVersion, strings.Join(groupVersions, ", "))
}

func (s *Service) groups() *resource.Type {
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
			Read: func(_ context.Context, c *resource.Call) (any, error) { return s.listResources(c) },
		}},
	}
}

func admitGroup(w *resource.Write) error {
	if !w.ID.Is(w.ID.GroupID()) {
		return groupMisplaced.Refuse("", "A resource group's id is %s, not %s.", arm.GroupID(w.ID.Subscription(), w.ID.Name()), w.ID)
	}
	if !arm.ValidGroupName(w.ID.Name()) {
		return groupNameInvalid.Refuse("",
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
