//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	h "github.com/aksle-dev/aksle/test/harness"
)

const application = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}}}`

// footprint is the private memory of some processes, and their CPU while nobody asks anything of them.
type footprint struct{ mebibytes, millicores float64 }

func footprintOf(pids ...int) footprint {
	const idle = 2 * time.Minute // Go collects that often, and much in Kubernetes runs each minute
	time.Sleep(10 * time.Second)
	before := cpuOf(pids...)
	time.Sleep(idle)
	return footprint{float64(privateOf(pids...)) / (1 << 20), 1000 * float64(cpuOf(pids...)-before) / float64(idle)}
}

func rollOut(b *testing.B, kube h.Kube) {
	apply := exec.Command("kubectl", "--kubeconfig", kube.File(b), "--cache-dir", b.TempDir(), "apply", "--filename", "-")
	apply.Stdin = strings.NewReader(application)
	h.Run(b, apply)
	kube.AwaitRollout(b, "web")
}

// BenchmarkFootprint counts what a second cluster adds to the server too, since that holds its etcd.
func BenchmarkFootprint(b *testing.B) {
	p := newPeer(b)
	rollOut(b, p.create(3))
	theirs := footprintOf(p.pids()...)
	p.delete()

	s := h.Start(b)
	withAnother := func() footprint {
		rollOut(b, create(b, s, 3))
		pids := []int{s.PID()}
		for _, component := range s.Components(b) {
			pids = append(pids, component.PID)
		}
		return footprintOf(pids...)
	}
	one, two := withAnother(), withAnother()
	memory, cpu := two.mebibytes-one.mebibytes, two.millicores-one.millicores
	fmt.Printf("  the server with one cluster: %.0f MiB, %.0f millicores\n", one.mebibytes, one.millicores)
	report(b, memory <= theirs.mebibytes/2, "half", "a cluster adds %.0f MiB; kwokctl's takes %.0f", memory, theirs.mebibytes)
	report(b, cpu <= theirs.millicores/2, "half", "and %.0f millicores while idle; kwokctl's takes %.0f", cpu, theirs.millicores)
}

func BenchmarkManyPods(b *testing.B) {
	deploy := func(kube h.Kube) time.Duration {
		time.Sleep(5 * time.Second)
		return timed(func() { kube.Deploy(b, h.Deployment("web", 2000, "1m")) })
	}
	var theirs, ours samples
	for range 3 {
		p := newPeer(b)
		theirs = append(theirs, deploy(p.create(30)))
		p.delete()
		s := h.Start(b)
		ours = append(ours, deploy(create(b, s, 30, "pool.maxPods", 110)))
		s.Stop()
	}
	report(b, ratio(theirs, ours) >= 2, "2 times",
		"2,000 pods on 30 nodes: %s; kwokctl: %s; %.1f times as fast", ours, theirs, ratio(theirs, ours))
}
