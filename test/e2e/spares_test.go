package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/aksle-dev/aksle/test/harness"
)

func TestSparesAreFreshAndServeABurst(t *testing.T) {
	t.Parallel()
	s := h.Start(t, "--spares", "1")
	response, _ := raw(t, s, http.MethodGet, "/metrics", "", "")
	h.Equal(t, "metrics without a token", response.StatusCode, http.StatusUnauthorized)
	awaitMetric(t, s, "aksle_spares 1")
	spare := h.Must(os.ReadDir(filepath.Join(s.Dir, "clusters")))[0].Name()

	group := s.LastingGroup(t)
	entra := h.ClusterBody("aadProfile.managed", true, "aadProfile.enableAzureRBAC", true, "networkProfile.networkPlugin", "kubenet")
	var creates sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		creates.Go(func() {
			if err := s.Try(http.MethodPut, h.ClusterID(group, name), h.AKSVersion, entra); err != nil {
				t.Error(err)
			}
		})
	}
	creates.Wait()
	a, b := s.Admin(t, h.ClusterID(group, "a")), s.Admin(t, h.ClusterID(group, "b"))
	planes := planeOf(s.Get(t, h.ClusterID(group, "a"), h.AKSVersion)) + planeOf(s.Get(t, h.ClusterID(group, "b"), h.AKSVersion))
	h.Equal(t, "clusters that took the spare", strings.Count(planes, spare), 1)
	a.Deploy(t, h.Deployment("web", 1, "10m"))
	h.Equal(t, "the two share a CA", string(a.Config.CAData) == string(b.Config.CAData), false)

	// A deleted cluster is not recycled, and a create that did not fit shapes the next spare.
	s.Delete(t, group, h.GroupVersion)
	s.Cluster(t, "kubernetesVersion", "1.37")
	var next string
	h.Eventually(t, func() error {
		var newest []string
		for _, component := range s.Components(t) {
			if strings.HasPrefix(component.Command, "kube-scheduler") && strings.Contains(component.Command, "=1.37") {
				newest = append(newest, component.Command)
			}
		}
		next = strings.Join(newest, " ")
		return expect(len(newest) == 2, "a cluster and a spare run 1.37")
	})
	id := s.Cluster(t, "kubernetesVersion", "1.37")
	h.Contains(t, next, planeOf(s.Get(t, id, h.AKSVersion)))
	fresh := s.Admin(t, id)
	users := metav1.ListOptions{FieldSelector: "metadata.namespace!=kube-system"}
	h.Equal(t, "users' pods in a new cluster", len(h.Must(fresh.CoreV1().Pods("").List(t.Context(), users)).Items), 0)
	h.Equal(t, "it has an earlier cluster's CA", string(a.Config.CAData) == string(fresh.Config.CAData), false)
}
