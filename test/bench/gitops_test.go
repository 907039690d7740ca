//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

// fleet is a repository of Kustomizations with five objects each, and of HelmReleases with a chart each.
func fleet(kustomizations, releases int, value string) sourcetest.Files {
	const source, configMap = "sourceRef: {kind: GitRepository, name: fleet}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: %q}}\n"
	all := sourcetest.Files{}
	for i := range kustomizations {
		name := fmt.Sprint("app-", i)
		all["root/"+name+".yaml"] = fmt.Sprintf("{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, "+
			"metadata: {namespace: fleet, name: %s},"+
			" spec: {interval: 10m, prune: true, path: apps/%[1]s, %s}}", name, source)
		all["apps/"+name+"/kustomization.yaml"] = "namespace: fleet\nnamePrefix: " + name +
			"-\nresources: [a.yaml, b.yaml, c.yaml, d.yaml, e.yaml]"
		for _, object := range []string{"a", "b", "c", "d", "e"} {
			all["apps/"+name+"/"+object+".yaml"] = fmt.Sprintf(configMap, object, value)
		}
	}
	for i := range releases {
		name := fmt.Sprint("chart-", i)
		all["root/"+name+".yaml"] = fmt.Sprintf("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: "+
			"{namespace: fleet, name: %s},"+
			" spec: {interval: 10m, chart: {spec: {chart: charts/%[1]s, %s}}}}", name, source)
		all["charts/"+name+"/Chart.yaml"] = "apiVersion: v2\nversion: 1.0.0\nname: " + name
		all["charts/"+name+"/templates/a.yaml"] = fmt.Sprintf(configMap, name, value)
	}
	return all
}

// converge returns how long a new configuration of a fleet takes to be Compliant, and what the server grows by for it.
func converge(b *testing.B, kustomizations, releases int) (took time.Duration, grownMiB float64) {
	s := h.Start(b)
	defer s.Stop()
	cluster := h.ClusterID(s.LastingGroup(b), "c")
	s.Put(b, cluster, h.AKSVersion, h.ClusterBody())
	const version = "2025-04-01"
	on := cluster.Child("providers/Microsoft.KubernetesConfiguration")
	s.Put(b, on.Child("extensions/flux"), "2025-03-01", h.JSON(`{"properties": {"extensionType": "microsoft.flux"}}`))
	repository := sourcetest.NewRepository(b, fleet(kustomizations, releases, strings.Repeat("x", 1000)))
	body := h.JSON(`{"properties": {"namespace": "fleet", "gitRepository": {"url": %q, "repositoryRef": {"branch": "main"}},
		"kustomizations": {"root": {"path": "root", "wait": false}}}}`, repository.HTTP().URL)
	id := on.Child("fluxConfigurations/fleet")
	before, _ := residentMiB(s.PID())
	took = timed(func() {
		h.Must(s.Send(http.MethodPut, id, version, body))
		for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
			p := s.Get(b, id, version).Object("properties")
			// Each of the fleet's objects has a status, up to the limit, once the root's are all known.
			if p.Text("complianceState") == "Compliant" && len(p.Objects("statuses")) == min(200, 2+kustomizations+2*releases) {
				return
			}
			if time.Now().After(deadline) {
				b.Fatalf("still %s: %s", p.Text("complianceState"), p.Text("errorMessage"))
			}
		}
	})
	_, peak := residentMiB(s.PID())
	applied := h.Must(s.Admin(b, cluster).CoreV1().ConfigMaps("fleet").List(b.Context(), metav1.ListOptions{}))
	h.Equal(b, "objects, with the cluster's own", len(applied.Items), 5*kustomizations+releases+1)
	return took, peak - before
}

// BenchmarkGitOpsFleet compares 200 Kustomizations and 50 releases with a fifth of that.
func BenchmarkGitOpsFleet(b *testing.B) {
	for b.Loop() {
		smallTime, smallMiB := converge(b, 40, 10)
		largeTime, largeMiB := converge(b, 200, 50)
		timeRatio, memoryRatio := float64(largeTime)/float64(smallTime), largeMiB/smallMiB
		report(b, timeRatio <= 5.5, "about 5 times, at most",
			"200 Kustomizations and 50 releases converge in %.1f s: %.1f times a fifth of them (%.1f s)",
			largeTime.Seconds(), timeRatio, smallTime.Seconds())
		report(b, memoryRatio <= 5.5, "about 5 times, at most", "the server's peak grows by %.0f MiB: %.1f times a fifth of them (%.0f MiB)",
			largeMiB, memoryRatio, smallMiB)
	}
}
