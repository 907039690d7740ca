package resources_test

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/notice"
	a "github.com/aksle-dev/aksle/test/admission"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestRulesOfGroups(t *testing.T) {
	rig := a.NewRig(t)
	groups := rig.Scope().Child("resourceGroups")
	rig.ExpectRules(t, h.GroupVersion, a.Put("group-name", groups.Child("ends."), `{"location": "westeurope"}`))
	rig.ExpectRules(t, h.GroupVersion+"&$filter=colour+eq+'red'", a.Get("filter-unsupported", groups))
}

func TestAResourceKeepsABoundedNumberOfNotices(t *testing.T) {
	rig := a.NewRig(t)
	group := rig.Group(t)
	notify := rig.Repository.Notifier(group)
	for i := range 2 * resource.MaxNotices {
		notify(notice.Notice{Kind: notice.Skipped, Subject: strconv.Itoa(max(i, 2)), Message: "It was skipped."})
	}
	report := rig.Scope().Child("providers/Aksle.Directory/notices")
	found := rig.Do(t, http.MethodGet, report, "2026-01-01", nil).Objects("value")
	h.Equal(t, "how many there are, and the counts of the first and of the rest",
		[]int{len(found), found[0].Int("count"), found[len(found)-1].Int("count")}, []int{resource.MaxNotices + 1, 3,
			resource.MaxNotices - 2})
	rig.Do(t, http.MethodDelete, group, h.GroupVersion, nil)
	h.Equal(t, "notices once it has gone", len(rig.Repository.Current().List(resource.NoticesType, "")), 0)
}
