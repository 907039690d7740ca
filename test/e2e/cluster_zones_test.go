package e2e

import (
	"testing"

	h "github.com/aksle-dev/aksle/test/harness"
)

func TestPodsFollowTheirZones(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id := s.Cluster(t, "pool.vmSize", "Standard_D4s_v3", "pool.availabilityZones", []string{"1", "2", "3"},
		"pool.enableAutoScaling", true, "pool.minCount", 1, "pool.maxCount", 3, "autoScalerProfile.scan-interval", "1s")
	n := s.Admin(t, id).In(t, "default")
	n.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: app.example/app}], topologySpreadConstraints: [{
			maxSkew: 1, minDomains: 3, whenUnsatisfiable: DoNotSchedule, topologyKey: topology.kubernetes.io/zone,
			labelSelector: {matchLabels: {app: web}}}]}}}}`)
	n.AwaitRollout(t, "web")

	h.Eventually(t, func() error { // the autoscaler's work may not have ended
		return s.Command(h.Binary(), "fault", "add", "zone-down", "--zone", "2", "-g", id.Group(), "--cluster", id.Name()).Run()
	})
	n.Await("apps/v1/deployments/web", "{.status.readyReplicas}", "2")
	s.Aksle(t, "fault", "clear")
	n.Await("apps/v1/deployments/web", "{.status.readyReplicas}", "3")
}
