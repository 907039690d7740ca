package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

// request is one kind of operation. It begins from the state that the one before it leaves.
type request struct {
	name, method string
	// below and action lead from the cluster to the resource, and from that to the path.
	below, action string
	body          any
}

func everyOperation() []request {
	const put, post, work = http.MethodPut, http.MethodPost, "agentPools/work"
	return []request{
		{"a pool's create", put, work, "", h.PoolBody("count", 2)},
		{"a scale up", put, work, "", h.PoolBody("count", 3)},
		{"a scale down", put, work, "", h.PoolBody("count", 1)},
		{"new labels", put, work, "", h.PoolBody("nodeLabels", arm.Doc{"team": "shop"})},
		{"a pool's stop", put, work, "", h.PoolBody("powerState.code", "Stopped")},
		{"a pool's start", put, work, "", h.PoolBody("powerState.code", "Running", "count", 2)},
		{"a node image upgrade", post, work, "upgradeNodeImageVersion", nil},
		{"an upgrade", put, "", "", h.ClusterBody("kubernetesVersion", "1.37")},
		{"a rotation", post, "", "rotateClusterCertificates", nil},
		{"a signing key's rotation", post, "", "rotateServiceAccountSigningKeys", nil},
		{"a stop", post, "", "stop", nil},
		{"a start", post, "", "start", nil},
	}
}

func (r request) target(cluster arm.ID) arm.ID { return arm.CleanID(string(cluster.Child(r.below))) }
func (r request) path(cluster arm.ID) arm.ID {
	return arm.CleanID(string(cluster.Child(r.below, r.action)))
}

func awaitAgreement(t *testing.T, s *h.Server, id arm.ID, after string) {
	t.Helper()
	h.Eventually(t, func() error {
		if err := s.Disagreement(t, id, s.Admin(t, id)); err != nil {
			return fmt.Errorf("after %s: %w", after, err)
		}
		return nil
	})
}

// withoutStates leaves what a failed operation must not change.
func withoutStates(cluster arm.Doc) arm.Doc {
	cluster.Delete("eTag", "systemData", "properties.provisioningState")
	for _, pool := range cluster.Objects("properties.agentPoolProfiles") {
		pool.Delete("eTag", "provisioningState")
	}
	return cluster
}

func TestAFailedOperationChangesNothingAndCanBeSentAgain(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id := s.Cluster(t)
	fail := func(r request) {
		t.Helper()
		s.Aksle(t, "fault", "add", "fail", "--code", "Injected")
		h.Refused(t, s.Try(r.method, r.path(id), h.AKSVersion, r.body), "Injected")
		h.Equal(t, "the state after "+r.name, s.Get(t, r.target(id), h.AKSVersion).Text("properties.provisioningState"), "Failed")
	}
	for i, r := range append(everyOperation(),
		request{"new settings", http.MethodPut, "", "", h.ClusterBody("aadProfile.managed", true)},
		request{"a pool's deletion", http.MethodDelete, "agentPools/work", "", nil},
		request{"the deletion", http.MethodDelete, "", "", nil},
	) {
		before, kubeconfig := withoutStates(s.Get(t, id, h.AKSVersion)), s.Kubeconfig(t, id, "Admin")
		if fail(r); i > 0 { // a create leaves its resource
			h.Equal(t, "the cluster after "+r.name+" has failed", withoutStates(s.Get(t, id, h.AKSVersion)), before)
		}
		h.Equal(t, "the kubeconfig after "+r.name+" has failed", string(s.Kubeconfig(t, id, "Admin")), string(kubeconfig))
		awaitAgreement(t, s, id, r.name+" has failed")
		h.Check(t, s.Try(r.method, r.path(id), h.AKSVersion, r.body))
		if r.name != "the deletion" {
			awaitAgreement(t, s, id, r.name)
		}
	}
}

func TestAnAbortedOperationLeavesATrueStateAndCanBeSentAgain(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id := s.Cluster(t)
	// At once it meets the work half done, or not begun; later, done but for the end of the operation.
	for _, r := range everyOperation() {
		for _, delay := range []time.Duration{0, 300 * time.Millisecond} {
			s.Aksle(t, "fault", "add", "slow", "--duration", "1h", "--count", "1", "--action", "managedClusters")
			begun := h.Must(s.Send(r.method, r.path(id), h.AKSVersion, r.body))
			time.Sleep(delay)
			s.Post(t, r.target(id).Child("abort"), h.AKSVersion, nil)
			h.Refused(t, s.Wait(t.Context(), begun), "Canceled")
			awaitAgreement(t, s, id, r.name+" was aborted")
		}
		h.Check(t, s.Try(r.method, r.path(id), h.AKSVersion, r.body))
		awaitAgreement(t, s, id, r.name)
	}
	h.Equal(t, "the version", s.Get(t, id, h.AKSVersion).Text("properties.currentKubernetesVersion"), "1.37.2")
	h.Equal(t, "the nodes' versions", kubeletVersions(t, s.Admin(t, id))[0], "v1.37.2")
}

func TestAPoolHasItsNodesAfterAnAbortedStart(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id := s.Cluster(t)
	work := id.Child("agentPools/work")
	s.Put(t, work, h.AKSVersion, h.PoolBody("count", 2))
	s.Post(t, id.Child("stop"), h.AKSVersion, nil)
	h.Must(s.Send(http.MethodPost, id.Child("start"), h.AKSVersion, nil))
	s.Post(t, id.Child("abort"), h.AKSVersion, nil)
	scaled := s.Get(t, work, h.AKSVersion)
	scaled.Set("properties.count", 3)
	if err := s.Try(http.MethodPut, work, h.AKSVersion, scaled); err != nil { // the start had not got far enough
		h.RefusedBy(t, err, "stopped-update")
		s.Post(t, id.Child("start"), h.AKSVersion, nil)
		s.Edit(t, work, func(p arm.Doc) { p.Set("count", 3) })
	}
	h.Equal(t, "the pool's nodes", len(s.Admin(t, id).Nodes(t, "work")), 3)
}
