//go:build conformance

package conformance

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

// These differ from one run to the next, or are in our own words, so they need only be present.
var varying = regexp.MustCompile(`(\.id|Id|At|Time|\.message|currentVersion)$`)

// maxDepartures may fall, and never rise.
const maxDepartures = 37

// departures are the recorded values that we know we do not give. Each path must be needed.
var departures = []struct {
	recording string
	paths     []string
	reason    string
}{
	{"^extension", []string{"statuses"}, "we always say what was installed"},
	{"^extension-create-01[356]", []string{"provisioningState"}, "recorded before the end"},
	{"^extension-create-01[246]", []string{"installState", "errorInfo", "creationTime", "lastModifiedTime"}, "a preview that has gone"},
	{"^flux", []string{"errorMessage"}, "we give the first cause there"},
	{
		"^sourcecontrol-create-007",
		[]string{"complianceStatus.messageLevel", "complianceStatus.lastConfigApplied", "configKind", "createdDate",
			"lastModifiedDate", "operatorParams"},
		"the first preview is answered like the later versions",
	},
}

// excuse returns the entry of departures that covers a value, or "".
func excuse(name, path string) string {
	for _, d := range departures {
		if regexp.MustCompile(d.recording).MatchString(name) && slices.Contains(d.paths, strings.TrimPrefix(path, ".properties.")) {
			return d.recording + path
		}
	}
	return ""
}

func TestReplayedConfigurationsAnswerAsAzureDoes(t *testing.T) {
	s := shared(t)
	// Like the recorded repositories, this one has objects with no namespace, which cannot be applied.
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	repository := sourcetest.NewRepository(t, sourcetest.Files{"examples/helloWorld/a.yaml": manifest})
	repository.Git("branch", "master")
	local := regexp.MustCompile(`(https|git)://github\.com/[^"]*`)
	url := repository.HTTP().URL
	managed, connected := s.Cluster(t), s.ArcCluster(t)

	replayed, equal, known, needed := 0, 0, 0, map[string]bool{}
	for _, kind := range []string{"extension", "flux", "sourcecontrol"} {
		for _, file := range h.Must(filepath.Glob(filepath.Join(os.Getenv("AKSLE_SHARED"), "azure/recordings", kind+"-create-*.json"))) {
			name := strings.TrimSuffix(filepath.Base(file), ".json")
			r := h.JSON("%s", local.ReplaceAllString(text(recording(t, name)), url))
			recorded, version, cluster := arm.ID(r.Text("path")), r.Text("api_version"), managed
			if strings.Contains(string(recorded), "connectedClusters") {
				cluster = connected
			}
			id := cluster + recorded[len(recorded.Parent()):]
			response, err := s.Change(t.Context(), http.MethodPut, s.URL(id, version), r["request"])
			h.Check(t, err)
			if !strings.HasSuffix(version, "preview") {
				h.Equal(t, name+"'s status", response.Status, r.Int("status"))
			}
			got := leaves("", s.Get(t, id, version), map[string]string{})
			s.Delete(t, id, version)
			r.Default("final", r["response"])
			want := leaves("", r["final"], map[string]string{})
			for _, path := range slices.Sorted(maps.Keys(want)) {
				switch {
				case want[path] == "null": // Azure writes out what is unset, and we leave it out.
				case got[path] == want[path] || varying.MatchString(path) && len(got[path]) > len(`""`):
					equal++
				case excuse(name, path) != "":
					needed[excuse(name, path)] = true
					known++
				default:
					t.Errorf("%s%s: Azure has %s, we have %s", name, path, want[path], got[path])
				}
			}
			replayed++
		}
	}
	for _, d := range departures {
		for _, path := range d.paths {
			if !needed[d.recording+".properties."+path] {
				t.Errorf("%s of %s is no longer a departure: remove it", path, d.recording)
			}
		}
	}
	if known > maxDepartures {
		t.Errorf("%d values are excused; the cap is %d", known, maxDepartures)
	}
	h.Equal(t, "recordings replayed", replayed, 31)
	fmt.Printf("Flux, extension and source control creates replayed: %d, with %d values as in Azure and %d known departures\n",
		replayed, equal, known)
}
