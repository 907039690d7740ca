//go:build nodes && linux

package nodes

import (
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/test/harness"
)

func TestStandInsTakeRoomAndRunNothing(t *testing.T) {
	f := shared(t)
	n := f.NewNamespace(t)
	n.Apply(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: addon}, spec: {selector: {matchLabels: {app: addon}}, template: {
		metadata: {labels: {app: addon, aksle.dev/stand-in: "true"}},
		spec: {containers: [{name: main, image: nowhere.example/addon:1, resources: {requests: {cpu: 500m}}}]}}}}`)
	n.Await("apps/v1/daemonsets/addon", "{.status.numberReady}", "2")
	n.Await("metrics.k8s.io/v1beta1/pods/", "{.items[*].containers[0].usage.memory}", "16Mi 16Mi")
	for _, node := range f.nodes {
		known := harness.Must(f.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", node.Name, "proxy/pods").DoRaw(t.Context()))
		if !strings.Contains(string(known), appName) || strings.Contains(string(known), "nowhere.example") {
			t.Errorf("the kubelet of %s knows these pods: %s", node.Name, known)
		}
	}
	n.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: large}, spec: {containers: [{name: app, image: ` + appName + `,
		resources: {requests: {cpu: 1500m}}}]}}`)
	n.AwaitEvent("Insufficient cpu")
	n.Delete("/v1/namespaces/$NS")
	n.AwaitGone("/v1/namespaces/$NS")
}

func TestMetricsAreMeasured(t *testing.T) {
	f := shared(t)
	n := f.In(t, "default")
	memoryOf := func(path, usage string) int64 {
		quantity := resource.MustParse(n.Await(path, "{"+usage+".memory}"))
		return quantity.Value()
	}
	app := memoryOf("metrics.k8s.io/v1beta1/pods/web", ".containers[0].usage")
	node := memoryOf("/metrics.k8s.io/v1beta1/nodes/"+f.nodes[1].Name, ".usage")
	if app < 100<<10 || app >= 16<<20 || node < app+20<<20 || node > 1<<30 {
		t.Errorf("the app uses %d bytes, and its node %d", app, node)
	}
}

func TestAPodReadsItsFederatedToken(t *testing.T) {
	f := shared(t)
	federated := pod("federated", "")
	federated.Labels["azure.workload.identity/use"] = "true"
	f.run(t, federated)
	f.awaitApp(t, "AZURE_TENANT_ID="+f.server.Tenant, "federated", "read", "/proc/self/environ")
	token := harness.Must(f.app("federated", "read", "/var/run/secrets/azure/tokens/azure-identity-token"))
	review := harness.Must(f.AuthenticationV1().TokenReviews().Create(t.Context(), &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{"api://AzureADTokenExchange"}},
	}, metav1.CreateOptions{}))
	harness.Equal(t, "the token's user", review.Status.User.Username, "system:serviceaccount:default:default")
}
