package e2e

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestTheReportListsWhatWasNotChecked(t *testing.T) {
	t.Parallel()
	s := shared(t)
	id, other := s.Cluster(t, "apiServerAccessProfile.authorizedIPRanges", []string{"203.0.113.0/24"}), s.Group(t)
	h.Contains(t, s.Aksle(t, "report", "-g", other.Name()), "no notices")
	s.Put(t, other.Child("providers/Microsoft.Web/sites/shop"), "2024-01-01", arm.Doc{"location": "westeurope"})
	h.Contains(t, s.Aksle(t, "report"), "authorizedIPRanges", "Microsoft.Web/sites")

	listed := h.JSON(`{"all": %s}`, s.Aksle(t, "report", "-g", id.Group(), "--cluster", id.Name(), "-o", "json")).Objects("all")
	h.Equal(t, "the cluster's notices", len(listed), 1)
	h.Equal(t, "its one notice", []any{listed[0]["kind"], listed[0]["subject"], listed[0].Int("count")},
		[]any{"NotEnforced", "authorizedIPRanges", 1})
	h.Contains(t, h.RunFailing(t, s.Command(h.Binary(), "report", "-g", id.Group(), "--cluster", "typo")), "typo")

	reader, objectID := s.Principal(t)
	s.Assign(t, "Reader", objectID, other)
	seen := reader.Notices(t, s.Scope())
	h.Equal(t, "what a Reader of one group gets", []any{len(seen), seen[0]["kind"]}, []any{1, "OnlyStored"})
}

// runStack is the command of a run, for which this test binary is started again. It makes a stored resource, and destroys it.
func runStack() {
	c := h.Must(client.New(h.Must(client.Find(""))))
	group := arm.GroupID(c.Subscription, "run")
	for _, id := range []arm.ID{group, group.Child("providers/Microsoft.Web/sites/shop")} {
		h.Must(c.Change(context.Background(), http.MethodPut, c.URL(id, h.GroupVersion), arm.Doc{"location": "westeurope"}))
	}
	h.Must(c.Change(context.Background(), http.MethodDelete, c.URL(group, h.GroupVersion), nil))
}

const stackArgument = "stack"

func init() {
	if len(os.Args) == 2 && os.Args[1] == stackArgument {
		runStack()
		os.Exit(0)
	}
}

func TestARunReportsOnWhatItHasDestroyed(t *testing.T) {
	t.Parallel()
	run := func(args ...string) *exec.Cmd {
		return exec.Command(h.Binary(), append([]string{"run", "--no-login", "--spares", "0"}, args...)...)
	}
	self := h.Must(os.Executable())
	h.Contains(t, string(h.Must(run("--", self, stackArgument).CombinedOutput())), "not checked", "Microsoft.Web/sites")
	h.Contains(t, h.RunFailing(t, run("--strict", "--", self, stackArgument)), "--strict", "Microsoft.Web/sites")
	h.Equal(t, "a strict run without notices says", string(h.Must(run("--strict", "--", "true").CombinedOutput())), "")
}
