package server

import (
	"net/http"
	"strings"

	"github.com/felixge/httpsnoop"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/metrics"
)

// measured serves /metrics, and returns a front door whose requests are counted there.
func (s *server) measured(frontDoor http.Handler) http.Handler {
	m := metrics.New(s.repository)
	for _, state := range []string{"awake", "asleep", "stopped"} {
		m.Gauge("aksle_clusters", "The clusters that this server holds.", map[string]string{"state": state}, func() int64 { return s.clusters.Counts()[state] })
	}
	m.Gauge("aksle_spares", "Control planes that are ready for a create.", nil, func() int64 { return s.clusters.Counts()["spare"] })
	m.Gauge("aksle_store_bytes", "What etcd holds, with its history.", nil, func() int64 { return s.store.Space().InUse })
	s.router.handle("GET /metrics", s.guard("Microsoft.Insights/metrics/read", m.Handler()))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answered := httpsnoop.CaptureMetrics(frontDoor, w, r)
		m.Observe(r.Method, answered.Code, answered.Duration)
	})
}

// guard admits to a path outside ARM only callers who have a permission on the whole subscription.
func (s *server) guard(permission string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		view, err := s.repository.Read(r.Context())
		if err != nil {
			api.WriteError(w, arm.Errorf(http.StatusServiceUnavailable, "ServiceUnavailable", "The store cannot be read; try again."))
			return
		}
		switch caller, err := s.directory.Caller(view, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); {
		case err != nil:
			api.WriteError(w, arm.Errorf(http.StatusUnauthorized, "InvalidAuthenticationToken", "The request has no valid token: %v", err))
		case !s.directory.Allows(view, caller, permission, arm.ID("/subscriptions/"+s.directory.Subscription)):
			api.WriteError(w, arm.Errorf(http.StatusForbidden, "AuthorizationFailed", "This needs a role that allows %s on the subscription.", permission))
		default:
			next.ServeHTTP(w, r)
		}
	}
}
