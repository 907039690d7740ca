package e2e

import (
	"testing"

	h "github.com/aksle-dev/aksle/test/harness"
)

func TestTheAutoscalerGrowsForSpreadPods(t *testing.T) {
	t.Parallel()
	s := shared(t)
	id := s.Cluster(t, "pool.vmSize", "Standard_D4s_v3", "pool.availabilityZones", []string{"1", "2", "3"},
		"pool.enableAutoScaling", true, "pool.minCount", 1, "pool.maxCount", 3, "autoScalerProfile.scan-interval", "1s")
	n := s.Admin(t, id).In(t, "default")
	n.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: app.example/app}], topologySpreadConstraints: [{
			maxSkew: 1, minDomains: 3, whenUnsatisfiable: DoNotSchedule, topologyKey: topology.kubernetes.io/zone,
			labelSelector: {matchLabels: {app: web}}}]}}}}`)
	n.AwaitRollout(t, "web")

	// This takes the metrics API away for a moment, so it is not done on the workbench.
	t.Run("a user's metrics server gives way", func(t *testing.T) {
		const api = "/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.k8s.io"
		h.Check(t, n.Patch(api, `spec: {service: {namespace: default, name: hook}}`))
		n.Await(api, "{.status.conditions[0].reason}", "ServiceNotFound")
		n.Apply(servedBy(""))
		n.Await("metrics.k8s.io/v1beta1/pods/hook", "{.containers[0].usage.cpu}", "1m")
	})
}

func TestAZonesPodsAreUnreadyWhileItIsDown(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id := s.Cluster(t, "pool.count", 2, "pool.availabilityZones", []string{"1", "2"})
	n := s.Admin(t, id).In(t, "default")
	for _, zone := range []string{"1", "2"} {
		n.Apply(podManifest("zone"+zone, "", "nodeSelector: {topology.kubernetes.io/zone: westeurope-"+zone+"},", ""))
	}
	const readiness = `{.items[*].status.conditions[?(@.type=="Ready")].status}`
	n.Await("v1/pods/", readiness, "True True")
	s.Aksle(t, "fault", "add", "zone-down", "--zone", "2", "-g", id.Group(), "--cluster", id.Name())
	n.Await("v1/pods/", readiness, "True False")
	s.Aksle(t, "fault", "clear")
	n.Await("v1/pods/", readiness, "True True")
}
