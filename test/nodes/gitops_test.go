//go:build nodes && linux

package nodes

import (
	"testing"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	"github.com/aksle-dev/aksle/test/harness"
)

const storefront = `apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront, namespace: default}
spec:
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      containers: [{name: app, image: "` + appName + `"}]
---
apiVersion: v1
kind: Service
metadata: {name: storefront, namespace: default}
spec:
  type: LoadBalancer
  selector: {app: storefront}
  ports: [{port: 8000, targetPort: 8080}]
`

func TestFluxDeploysAnApplicationThatAnswers(t *testing.T) {
	f := shared(t)
	repository := sourcetest.NewRepository(t, sourcetest.Files{"storefront.yaml": storefront}).HTTP()
	f.server.Put(t, f.id.Child("providers/Microsoft.KubernetesConfiguration/fluxConfigurations", "storefront"), "2025-04-01",
		harness.JSON(`{"properties": {
		"namespace": "storefront", "scope": "cluster", "gitRepository": {"url": %q, "repositoryRef": {"branch": "main"}},
		"kustomizations": {"all": {"prune": true}}}}`, repository.URL))
	awaitPage(t, "page of storefront-", f.balancerAddress(t, "storefront")+":8000")
}
