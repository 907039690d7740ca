package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

// BenchmarkGitOpsCommit times a commit that changes every object, from the
// commit until the configuration is Compliant at it, with a sync interval of 1 s.
func BenchmarkGitOpsCommit(b *testing.B) {
	g := newGitOps(b)
	for _, layout := range []string{"plain", "kustomize"} {
		var small time.Duration
		for _, count := range []int{100, 1000} {
			b.Run(fmt.Sprintf("%s/%d", layout, count), func(b *testing.B) {
				ns := fmt.Sprintf("%s-%d", layout, count)
				content := func(value int) files {
					all, kustomization := files{}, "namespace: "+ns+"\nresources:\n"
					for i := range count {
						name := fmt.Sprint("object-", i)
						all[name+".yaml"] = configMap(ns, name, fmt.Sprint(value))
						kustomization += "- " + name + ".yaml\n"
					}
					if layout == "kustomize" {
						all["kustomization.yaml"] = kustomization
					}
					return all
				}
				repository := sourcetest.NewRepository(b, content(0))
				id := g.configure(b, ns, repository.HTTP().URL)
				g.await(b, id, "Compliant")
				var total, worst time.Duration
				commits := 0
				for b.Loop() {
					commits++
					commit := repository.Commit(content(commits))
					start := time.Now()
					h.Eventually(b, func() error {
						p := g.Get(b, id, fluxVersion).Object("properties")
						if p.Text("complianceState") != "Compliant" || p.Text("sourceSyncedCommitId") != "main@sha1:"+commit {
							return fmt.Errorf("not yet: %v", p)
						}
						return nil
					})
					total, worst = total+time.Since(start), max(worst, time.Since(start))
					h.Equal(b, "the last object", g.value(b, ns, fmt.Sprint("object-", count-1)), fmt.Sprint(commits))
				}
				mean := total / time.Duration(commits)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(mean.Seconds(), "s/commit")
				if count == 100 {
					small = mean
					b.ReportMetric(worst.Seconds()/3, "worst/(interval+2s)")
				} else if small > 0 {
					b.ReportMetric(float64(mean)/float64(small), "x-of-100")
				}
				g.Delete(b, id, fluxVersion)
			})
		}
	}
}
