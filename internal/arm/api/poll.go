package api

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/manager"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// announce tells the client where to poll.
func announce(w http.ResponseWriter, r *http.Request, request manager.Request, result manager.Result) {
	link := func(kind string) string {
		return fmt.Sprintf("%s/subscriptions/%s/providers/%s/locations/%s/%s/%s?api-version=%s",
			request.Endpoint, request.Path.Subscription(), url.PathEscape(arm.Namespace(result.Type.Name)),
			url.PathEscape(result.Location), kind, result.Operation.ID, arm.Fold(request.APIVersion))
	}
	w.Header().Set("Azure-Asyncoperation", link("operations"))
	w.Header().Set("Retry-After", firstRetryAfter)
	if wantsLocation(r, result.Status) {
		w.Header().Set("Location", link("operationresults"))
	}
}

type operationWriter func(http.ResponseWriter, *http.Request, *resource.Operation)

// pollWriter returns how to answer a request for one of the links of announce, or nil for any other.
func pollWriter(request manager.Request) operationWriter {
	const length = 8
	if request.Method != http.MethodGet || strings.Count(string(request.Path), "/") != length {
		return nil
	}
	s := arm.Segments(string(request.Path))
	switch {
	case !arm.Same(s[0], "subscriptions") || !arm.Same(s[2], "providers") || !arm.Same(s[4], "locations"):
	case arm.Same(s[6], "operations"):
		return writeStatus
	case arm.Same(s[6], "operationresults"):
		return writeOutcome
	}
	return nil
}

func (s *Server) poll(w http.ResponseWriter, r *http.Request, request manager.Request, write operationWriter) error {
	operation, err := s.Await(r.Context(), request, holdLimit)
	if err != nil {
		return err
	}
	if operation.Status == resource.InProgress {
		w.Header().Set("Retry-After", laterRetryAfter)
	}
	if operation.Rule != "" {
		w.Header().Set(RuleHeader, operation.Rule)
	}
	write(w, r, operation)
	return nil
}

func writeStatus(w http.ResponseWriter, r *http.Request, operation *resource.Operation) {
	WriteJSON(w, http.StatusOK, struct {
		ID     string     `json:"id"`
		Name   string     `json:"name"`
		Status string     `json:"status"`
		Start  time.Time  `json:"startTime"`
		End    time.Time  `json:"endTime,omitzero"`
		Error  *arm.Error `json:"error,omitempty"`
	}{r.URL.Path, operation.ID, operation.Status, operation.Start, operation.End, operation.Error})
}

func writeOutcome(w http.ResponseWriter, r *http.Request, operation *resource.Operation) {
	switch {
	case operation.Status == resource.InProgress:
		w.Header().Set("Location", endpoint(r)+r.URL.RequestURI())
		w.WriteHeader(http.StatusAccepted)
	case operation.Error != nil:
		WriteError(w, operation.Error)
	case operation.Result != nil:
		WriteJSON(w, http.StatusOK, operation.Result)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}
