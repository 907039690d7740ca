package arm

import (
	"strings"
	"testing"
)

func TestTypeAndParent(t *testing.T) {
	const group, cluster = "/subscriptions/s/resourcegroups/g", "/subscriptions/s/resourcegroups/g/providers/A.B/things/providers"
	for _, c := range []struct {
		id       ID
		wantType string
		parent   ID
	}{
		{"/subscriptions/s", "", ""},
		{group, GroupType, "/subscriptions/s"},
		{cluster, "A.B/things", group},
		{cluster + "/parts/p", "A.B/things/parts", cluster},
		{cluster + "/PROVIDERS/C.D/extras/e", "C.D/extras", cluster},
		{"/subscriptions/s/providers/C.D/extras/e", "C.D/extras", "/subscriptions/s"},
		{group + "/things/t", "", group},
	} {
		if c.id.Type() != c.wantType || c.id.Parent() != c.parent {
			t.Errorf("%s has the type %q and the parent %q", c.id, c.id.Type(), c.id.Parent())
		}
	}
	if ID(group+"2").Within(group) || !ID(cluster).Within("/SUBSCRIPTIONS/S") || !ID(group).Within("/") {
		t.Error("Within must compare whole segments, in any case")
	}
}

func TestSegmentsIgnoreRepeatedSlashes(t *testing.T) {
	long := strings.Repeat("/a", 30)
	for path, want := range map[string]ID{"": "/", "//": "/", "a": "/a", "//a///ü/": "/a/ü", long: ID(long)} {
		if got := Join(Segments(path)); got != want {
			t.Errorf("%q is %q; want %q", path, got, want)
		}
	}
}
