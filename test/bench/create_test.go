//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/aksle-dev/aksle/test/harness"
)

func create(b *testing.B, s *h.Server, nodes int, settings ...any) h.Kube {
	id := h.ClusterID(s.LastingGroup(b), "c")
	s.Put(b, id, h.AKSVersion, h.ClusterBody(append([]any{"pool.count", nodes}, settings...)...))
	kube := s.Admin(b, id)
	awaitNodes(b, kube, nodes)
	return kube
}

// createFromSpare runs on a server of its own, so that no refill competes with the next measure.
func createFromSpare(b *testing.B, settings ...any) time.Duration {
	s := h.Start(b, "--spares", "1")
	defer s.Stop()
	s.AwaitSpare(b)
	time.Sleep(3 * time.Second) // it comes to rest, and gives its garbage back
	return timed(func() { create(b, s, 3, settings...) })
}

func BenchmarkCreate(b *testing.B) {
	var theirs, spare, moved, equipped, fromNothing samples
	for range 7 {
		p := newPeer(b)
		theirs = append(theirs, timed(func() { p.create(3) }))
		p.delete()
		spare = append(spare, createFromSpare(b))
		moved = append(moved, createFromSpare(b, "networkProfile.serviceCidr", "172.20.0.0/16", "networkProfile.dnsServiceIP",
			"172.20.0.10"))
		equipped = append(equipped, createFromSpare(b,
			"addonProfiles.azurepolicy.enabled", true, "addonProfiles.azureKeyvaultSecretsProvider.enabled", true))
		var s *h.Server
		fromNothing = append(fromNothing, timed(func() { s = h.Start(b, "--spares", "1"); create(b, s, 3) }))
		s.Stop()
	}
	fmt.Printf("  kwokctl: %s\n", theirs)
	against := func(what string, ours samples, target float64) {
		report(b, ratio(theirs, ours) >= target, fmt.Sprint(target, " times"), "%s: %s, %.1f times as fast", what, ours, ratio(theirs, ours))
	}
	against("with a spare", spare, 20)
	against("with another Service CIDR", moved, 10)
	against("with two add-ons", equipped, 10)
	against("from nothing", fromNothing, 4)
}

func BenchmarkTenAtOnce(b *testing.B) {
	var theirs, ours samples
	for range 3 {
		var peers [10]peer
		theirs = append(theirs, timed(func() { together(10, func(i int) { peers[i] = newPeer(b); peers[i].create(3) }) }))
		together(10, func(i int) { peers[i].delete() })
		s := h.Start(b, "--spares", "1")
		s.AwaitSpare(b)
		ours = append(ours, timed(func() { together(10, func(int) { create(b, s, 3) }) }))
		s.Stop()
	}
	report(b, ratio(theirs, ours) >= 3, "3 times",
		"ten clusters at once: %s; kwokctl: %s; %.1f times as fast", ours, theirs, ratio(theirs, ours))
}

func BenchmarkThousandNodes(b *testing.B) {
	s := h.Start(b)
	id, body := h.ClusterID(s.LastingGroup(b), "c"), h.ClusterBody("networkProfile.podCidr", "10.64.0.0/12")
	body.Set("sku.tier", "Standard")
	s.Put(b, id, h.AKSVersion, body)
	pool := id.Child("agentPools/work")
	var settled samples
	grow := func(count int) (runs samples) {
		settled = nil
		for range 3 {
			s.Put(b, pool, h.AKSVersion, h.PoolBody("count", 0))
			time.Sleep(3 * time.Second) // for the controllers to finish with the nodes that have gone
			runs = append(runs, timed(func() { s.Put(b, pool, h.AKSVersion, h.PoolBody("count", count)) }))
			settled = append(settled, runs[len(runs)-1]+timed(func() { awaitSystemPods(b, s.Admin(b, id), count) }))
			h.Equal(b, "nodes", len(s.Admin(b, id).Nodes(b, "work")), count)
		}
		return runs
	}
	hundred, thousand := grow(100), grow(1000)
	growth := thousand.median().Seconds() / hundred.median().Seconds()
	report(b, thousand.median() < 20*time.Second &&
		growth < 12, "under 20 s, and linear", "0 to 100 nodes: %s; to 1,000: %s, %.1f times as long", hundred, thousand, growth)
	fmt.Printf("  until the system pods of 1,000 nodes run too: %s\n", settled)
}

func awaitSystemPods(b *testing.B, kube h.Kube, nodes int) {
	for slices.ContainsFunc(h.Must(kube.AppsV1().DaemonSets("").List(b.Context(), metav1.ListOptions{})).Items,
		func(set appsv1.DaemonSet) bool { return int(set.Status.NumberReady) < nodes }) {
		time.Sleep(100 * time.Millisecond)
	}
}
