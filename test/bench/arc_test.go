//go:build bench

package bench

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/agent"
	h "github.com/aksle-dev/aksle/test/harness"
)

func residentMiB(pid int) (now, peak float64) {
	status := h.Must(h.Must(procfs.NewProc(pid)).NewStatus())
	return float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20)
}

// arcTarget is a cluster of another server's, so that it adds nothing to the measured one, and a token of it.
func arcTarget(b *testing.B) (h.Kube, string) {
	host := h.Start(b)
	target := host.Admin(b, host.Cluster(b))
	token := target.AccountToken(b, "cluster-admin")
	h.Eventually(b, target.WithToken(token).ListPods)
	return target, token
}

// BenchmarkArcAgents registers and connects 1,000 agents, and sends a request through each. The agents run in
// this process and stand for one cluster, but each has its own resource, TLS connection and tunnel.
func BenchmarkArcAgents(b *testing.B) {
	const agents = 1000
	slog.SetLogLoggerLevel(slog.LevelError)
	target, token := arcTarget(b)
	cluster := h.Must(agent.Watch(b.Context(), target.Config, true))
	for b.Loop() {
		s := h.Start(b)
		group, roots := s.LastingGroup(b), h.Must(agent.ParseRoots(h.Must(os.ReadFile(s.CA))))
		before, _ := residentMiB(s.PID())
		ctx, stop := context.WithCancel(b.Context())
		var running sync.WaitGroup
		for i := range agents {
			a := &agent.Agent{
				Endpoint: s.Endpoint, Roots: roots, ID: h.ArcID(group, strconv.Itoa(i)), Key: h.Key().PrivateKey, Cluster: cluster,
				Version: "bench",
			}
			s.Put(b, a.ID, h.ArcVersion, h.ArcBody())
			running.Go(func() { a.Run(ctx) })
		}
		var callers []h.Kube
		for i := range agents {
			s.AwaitArc(b, h.ArcID(group, strconv.Itoa(i)), "connectivityStatus", "Connected")
			callers = append(callers, s.ThroughArc(b, h.ArcID(group, strconv.Itoa(i)), token))
			h.Check(b, callers[i].ListPods())
		}
		time.Sleep(45 * time.Second) // an agent whose heartbeats were lost would be gone by now
		for _, caller := range callers {
			h.Check(b, caller.ListPods())
		}
		h.Equal(b, "connections ever made", strings.Count(s.Log.String(), "agent connected"), agents)
		now, peak := residentMiB(s.PID())
		b.ReportMetric(now-before, "added-MiB")
		b.ReportMetric(peak-before, "peak-added-MiB")

		s.Kill()
		s.Restart(b)
		restarted := time.Now()
		for _, caller := range callers {
			h.Eventually(b, caller.ListPods)
		}
		b.ReportMetric(time.Since(restarted).Seconds(), "all-back-s")
		stop()
		running.Wait()
	}
}

// BenchmarkArcLatency reads one object directly and through the tunnel, in turns, with the same token.
func BenchmarkArcLatency(b *testing.B) {
	target, token := arcTarget(b)
	s := h.Start(b)
	id := s.ArcCluster(b)
	s.StartAgent(b, id, target.File(b))
	routes := []h.Kube{target.WithToken(token), s.ThroughArc(b, id, token)}
	times := make([][]float64, len(routes))
	for b.Loop() {
		for range 2000 {
			for i, kube := range routes {
				start := time.Now()
				h.Must(kube.CoreV1().Namespaces().Get(b.Context(), "default", metav1.GetOptions{}))
				times[i] = append(times[i], time.Since(start).Seconds()*1000)
			}
		}
	}
	quantile := func(route int, q float64) float64 {
		slices.Sort(times[route])
		return times[route][int(q*float64(len(times[route])))]
	}
	b.ReportMetric(quantile(0, 0.5), "direct-ms")
	b.ReportMetric(quantile(1, 0.5), "tunnel-ms")
	b.ReportMetric(quantile(1, 0.5)-quantile(0, 0.5), "added-ms")
	b.ReportMetric(quantile(0, 0.99), "direct-p99-ms")
	b.ReportMetric(quantile(1, 0.99), "tunnel-p99-ms")
}

// BenchmarkArcStatus times how soon the resource shows a new node, a frozen agent, and an agent that does not
// return to a restarted server.
func BenchmarkArcStatus(b *testing.B) {
	target, _ := arcTarget(b)
	for b.Loop() {
		s := h.Start(b)
		id := s.ArcCluster(b)
		frozen := s.StartAgent(b, id, target.File(b))
		await := func(want ...any) float64 {
			start := time.Now()
			s.AwaitArc(b, id, want...)
			return time.Since(start).Seconds()
		}
		count, slowest := s.AwaitArc(b, id).Int("totalNodeCount"), 0.0
		for range 5 {
			count++
			h.Must(target.CoreV1().Nodes().Create(b.Context(),
				&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("extra-", count)}}, metav1.CreateOptions{}))
			slowest = max(slowest, await("totalNodeCount", count))
		}
		b.ReportMetric(slowest, "slowest-report-s")

		h.Check(b, frozen.Process.Signal(syscall.SIGSTOP))
		b.ReportMetric(await("connectivityStatus", "Offline"), "silent-offline-s")

		lost := s.StartAgent(b, id, target.File(b))
		s.Kill()
		lost.Kill()
		s.Restart(b)
		b.ReportMetric(await("connectivityStatus", "Offline"), "restart-offline-s")
	}
}
