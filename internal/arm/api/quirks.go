package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/manager"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// What particular clients need, beyond ARM's contract.

const (
	// holdLimit is how long a poll is held, which is within every client's time-out.
	holdLimit = 20 * time.Second
	// Retry-After 0 with a held poll is the one shape on which no client sleeps.
	firstRetryAfter = "0"
	// With 0 on a poll's own answer, some clients sleep 30 s.
	laterRetryAfter = "1"
)

// Terraform awaits a deletion by reading the resource without pause, so its reads are held like polls.
func readsToAwaitDeletion(r *http.Request, result manager.Result) bool {
	return r.Method == http.MethodGet && result.Record != nil && result.Record.Deleting && strings.Contains(r.UserAgent(), "HashiCorp")
}

func (s *Server) holdUntilDeleted(ctx context.Context, id arm.ID) *resource.View {
	ctx, cancel := context.WithTimeout(ctx, holdLimit)
	defer cancel()
	view, _ := s.Repository.Await(ctx, func(v *resource.View) bool { return v.Get(id) == nil || !v.Get(id).Deleting })
	return view
}

// A PATCH gets no Location: its result is the resource, which is not served there.
func wantsLocation(r *http.Request, status int) bool {
	return status == http.StatusAccepted && r.Method != http.MethodPatch
}
