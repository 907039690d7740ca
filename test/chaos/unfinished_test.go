//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

// failOrAbort begins one of a cluster's or pool's operations, and has it fail, or aborts it, or lets it be.
func (w *work) failOrAbort(ctx context.Context, random *rand.Rand, n int) {
	cluster, pool := w.troubled, w.troubled.Child("agentPools/system")
	requests := []struct {
		method       string
		target, path arm.ID
		body         any
	}{
		{http.MethodPost, cluster, cluster.Child("start"), nil}, // only of a stopped cluster
		{http.MethodPost, cluster, cluster.Child("stop"), nil},
		{http.MethodPost, cluster, cluster.Child("rotateClusterCertificates"), nil},
		{http.MethodPut, cluster, cluster, h.ClusterBody("kubernetesVersion", fmt.Sprint("1.34.", min(n/4, 11)), "pool.count", nil)},
		{http.MethodPut, pool, pool, h.PoolBody("mode", "System", "count", 1+random.IntN(4))},
		{http.MethodPost, pool, pool.Child("upgradeNodeImageVersion"), nil},
	}
	r := requests[1+random.IntN(len(requests)-1)]
	if read, err := w.send(ctx, random, http.MethodGet, cluster, h.AKSVersion, nil); err == nil &&
		read.Body.Is("properties.powerState.code", "Stopped") {
		r = requests[0]
	}
	if n%3 == 0 {
		fault := arm.Doc{"properties": arm.Doc{"kind": "fail", "code": injected, "scope": cluster, "action": "managedClusters"}}
		_, _ = w.send(ctx, random, http.MethodPut, w.faults().Child(fmt.Sprint("f", n)), storedVersion, fault)
	}
	_, _ = w.send(ctx, random, r.method, r.path, h.AKSVersion, r.body)
	if n%3 == 1 {
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		_, _ = w.send(ctx, random, http.MethodPost, r.target.Child("abort"), h.AKSVersion, nil)
	}
}

const injected = "Injected"

func (w *work) faults() arm.ID { return w.replicas[0].Scope().Child("providers/Aksle.Testing/faults") }

// awaitAgreement waits until every cluster does what the API reports of it, and returns how many were compared.
func (w *work) awaitAgreement(t *testing.T) int {
	r := w.replicas[0]
	clusters := r.Get(t, w.group.Child("providers/Microsoft.ContainerService/managedClusters"), h.AKSVersion).Objects("value")
	for _, cluster := range clusters {
		id := arm.ID(cluster.Text("id"))
		h.Eventually(t, func() error {
			if err := r.Disagreement(t, id, r.kube(r.Admin(t, id))); err != nil {
				return fmt.Errorf("%s: %w", id.Name(), err)
			}
			return nil
		})
	}
	return len(clusters)
}

// recover clears the faults, and sees that ordinary requests put the troubled cluster right.
func (w *work) recover(t *testing.T) {
	r := w.replicas[0]
	for _, fault := range h.Must(r.List(t.Context(), r.URL(w.faults(), storedVersion))) {
		r.Delete(t, arm.ID(fault.Text("id")), storedVersion)
	}
	if r.Get(t, w.troubled, h.AKSVersion).Is("properties.powerState.code", "Stopped") {
		r.Post(t, w.troubled.Child("start"), h.AKSVersion, nil)
	}
	r.Put(t, w.troubled, h.AKSVersion, h.ClusterBody("kubernetesVersion", "1.35", "pool.count", 2))
	w.awaitAgreement(t)
}
