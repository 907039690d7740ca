package api

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/manager"
)

// RuleHeader names the rule behind a refusal, or behind an operation's failure.
const RuleHeader = "Aksle-Rule"

func writeResult(w http.ResponseWriter, r *http.Request, request manager.Request, result manager.Result) {
	if result.Operation != nil {
		announce(w, r, request, result)
	}
	if result.Follow != "" {
		follow := url.URL{Path: string(result.Follow), RawQuery: "api-version=" + arm.Fold(request.APIVersion)}
		w.Header().Set("Location", request.Endpoint+follow.String())
		w.Header().Set("Retry-After", laterRetryAfter)
		if r.Method != http.MethodGet {
			w.Header().Set("Retry-After", firstRetryAfter)
		}
	}
	if result.Record == nil {
		w.Header().Set("Cache-Control", "no-store") // an action's answer may be a credential
	} else if result.Record.ETag != "" {
		w.Header().Set("Etag", result.Record.ETag)
	}
	if result.Body == nil {
		w.WriteHeader(result.Status)
	} else {
		WriteJSON(w, result.Status, result.Body)
	}
}

// WriteError answers with Azure's error shape.
func WriteError(w http.ResponseWriter, failure *arm.Error) {
	w.Header().Set("X-Ms-Error-Code", failure.Code)
	if failure.Rule != "" {
		w.Header().Set(RuleHeader, failure.Rule)
	}
	if failure.RetryAfter > 0 {
		SetRetryAfter(w, failure.RetryAfter)
	}
	status := failure.Status
	if status < http.StatusBadRequest { // an operation's error, read through its Location
		status = http.StatusBadRequest
	}
	WriteJSON(w, status, map[string]any{"error": failure})
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if encoded, ok := value.(json.RawMessage); ok {
		w.Header().Set("Content-Length", strconv.Itoa(len(encoded)))
		w.WriteHeader(status)
		_, _ = w.Write(encoded)
	} else {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(value) // fails only when the client has gone
	}
}

// SetRetryAfter rounds a wait up to whole seconds.
func SetRetryAfter(w http.ResponseWriter, wait time.Duration) {
	w.Header().Set("Retry-After", strconv.Itoa(max(int(math.Ceil(wait.Seconds())), 1)))
}
