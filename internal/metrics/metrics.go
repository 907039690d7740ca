// Package metrics counts requests, operations, clusters and spares for Prometheus.
package metrics

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// Metrics are one server's.
type Metrics struct {
	registry   *prometheus.Registry
	requests   *prometheus.HistogramVec
	operations *prometheus.HistogramVec
}

// New starts counting the operations that end. Every replica sees them all.
func New(repository *resource.Repository) *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "aksle_request_duration_seconds", Help: "Requests to the management API. Polls are held, so they take as long as their work.",
			Buckets: prometheus.ExponentialBuckets(0.0001, 4, 10),
		}, []string{"method", "status"}),
		operations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "aksle_operation_duration_seconds", Help: "Operations that have ended.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 12),
		}, []string{"verb", "status"}),
	}
	m.registry.MustRegister(m.requests, m.operations, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	ended := func(record *resource.Record) bool {
		return record.Is(resource.OperationType) && resource.Peek[resource.Operation](record).Status != resource.InProgress
	}
	repository.Subscribe(func(old, updated *resource.Record) {
		if ended(updated) && !ended(old) {
			o := resource.Peek[resource.Operation](updated)
			m.operations.WithLabelValues(o.Action[strings.LastIndex(o.Action, "/")+1:], o.Status).Observe(o.End.Sub(o.Start).Seconds())
		}
	})
	return m
}

// Gauge adds a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, labels prometheus.Labels, read func() int64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 {
		return float64(read())
	}))
}

// Observe counts a request.
func (m *Metrics) Observe(method string, status int, took time.Duration) {
	switch method {
	case http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete:
	default:
		method = "other" // callers choose it, so it could make any number of series
	}
	m.requests.WithLabelValues(method, strconv.Itoa(status)).Observe(took.Seconds())
}

// Handler serves the metrics to whoever reaches it.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
