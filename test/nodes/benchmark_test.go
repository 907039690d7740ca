//go:build nodes && linux

package nodes

import (
	"slices"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/test/harness"
)

// BenchmarkFirstContainer times a two-node cluster from its request until a pod is reported as running,
// on a server without a spare control plane, and weighs its idle nodes.
func BenchmarkFirstContainer(b *testing.B) {
	s := start(b)
	var seconds []float64
	var private, proportional float64
	for b.Loop() {
		began := time.Now()
		c := create(b, s, "pool.count", 2)
		nodes := c.Nodes(b, "")
		first := c.run(b, pod("first", ""))
		seconds = append(seconds, time.Since(began).Seconds())

		b.StopTimer()
		time.Sleep(10 * time.Second)
		idle := 0
		if nodes[0].Name == first.Spec.NodeName {
			idle = 1
		}
		var anonymous, pss float64
		for _, proc := range processesOf(nodes[idle : idle+1]) {
			anonymous += float64(harness.Must(proc.NewStatus()).RssAnon) / (1 << 20)
			pss += float64(harness.Must(proc.ProcSMapsRollup()).Pss) / (1 << 20)
		}
		private, proportional = max(private, anonymous), max(proportional, pss)
		s.Delete(b, c.id, harness.AKSVersion)
		b.StartTimer()
	}
	slices.Sort(seconds)
	b.ReportMetric(seconds[len(seconds)/2], "s-median")
	b.ReportMetric(slices.Max(seconds), "s-worst")
	b.ReportMetric(private, "MiB-private/node")
	b.ReportMetric(proportional, "MiB-PSS/node")
}
