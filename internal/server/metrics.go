package server

import (
	"net/http"

	"github.com/felixge/httpsnoop"

	"github.com/aksle-dev/aksle/internal/metrics"
)

// measured serves /metrics, and returns a front door whose requests are counted there.
func (s *server) measured(frontDoor http.Handler) http.Handler {
	m := metrics.New(s.repository)
	for _, state := range []string{"awake", "asleep", "stopped"} {
		m.Gauge("aksle_clusters", "The clusters that this server holds.", map[string]string{"state": state}, func() int64 {
			return s.clusters.Counts()[state]
		})
	}
	m.Gauge("aksle_spares", "Control planes that are ready for a create.", nil, func() int64 { return s.clusters.Counts()["spare"] })
	m.Gauge("aksle_store_bytes", "What etcd holds, with its history.", nil, func() int64 { return s.store.Space().InUse })
	s.router.handle("GET /metrics", s.guard("Microsoft.Insights/metrics/read", m.Handler()))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answered := httpsnoop.CaptureMetrics(frontDoor, w, r)
		m.Observe(r.Method, answered.Code, answered.Duration)
	})
}
