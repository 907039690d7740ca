package resource

import (
	"slices"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
)

func init() { IndexBy("keyed", func(r *Record) string { return r.State }) }

func TestARecordThatIsReplacedLeavesNoIndexBehind(t *testing.T) {
	v := newView()
	found := func() []int {
		used := 0
		for range v.UsesWithin("/used") {
			used++
		}
		return []int{
			len(slices.Collect(v.Keyed("keyed", "first", ""))), len(slices.Collect(v.Keyed("keyed", "second", ""))),
			len(v.List("keyed", "")), len(v.List("other", "")), used,
		}
	}
	for _, step := range []struct {
		record Record
		want   []int
	}{
		{Record{ID: "/A", Type: "keyed", State: "first", Uses: []arm.ID{"/used"}}, []int{1, 0, 1, 0, 1}},
		{Record{ID: "/a", Type: "Keyed", State: "first", Uses: []arm.ID{"/used"}}, []int{1, 0, 1, 0, 1}},
		{Record{ID: "/a", Type: "keyed", State: "second"}, []int{0, 1, 1, 0, 0}},
		{Record{ID: "/a", Type: "other", State: "second"}, []int{0, 0, 0, 1, 0}},
	} {
		if v.put(&step.record); !slices.Equal(found(), step.want) {
			t.Errorf("after %+v, the indexes hold %v; want %v", step.record, found(), step.want)
		}
	}
}
