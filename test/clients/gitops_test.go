//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

// exampleRepository commits the manifests of examples/gitops.
func exampleRepository(t *testing.T) (*sourcetest.Repository, sourcetest.Files) {
	files, dir := sourcetest.Files{}, os.DirFS(example("gitops/repository"))
	for _, name := range h.Must(fs.Glob(dir, "*/*.yaml")) {
		files[name] = string(h.Must(fs.ReadFile(dir, name)))
	}
	return sourcetest.NewRepository(t, files), files
}

func availableReplicas(t *testing.T, kube h.Kube, namespace string) int32 {
	t.Helper()
	return h.Must(kube.AppsV1().Deployments(namespace).Get(t.Context(), "web", metav1.GetOptions{})).Status.AvailableReplicas
}

func TestTerraformGitOpsAndFlux(t *testing.T) {
	t.Parallel()
	s := shared(t)
	repository, files := exampleRepository(t)
	stack := newStack(t, s.API, example("gitops"))
	stack.vars["git_url"], stack.vars["sync_interval"] = repository.HTTP().URL, "3600"
	stack.apply()
	kube := h.NewKube(t, []byte(stack.outputs().Text("kube_config")))
	kubeconfig := kube.File(t)
	flux := func(args ...string) string {
		return h.Run(t, s.Command("flux", append(args, "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "--namespace", "flux-config")...))
	}
	flux("reconcile", "kustomization", "platform-apps")
	h.Equal(t, "replicas", availableReplicas(t, kube, "shop"), 2)

	// With an interval of an hour, only the flux command can bring this commit in.
	commit := repository.Commit(sourcetest.Files{"apps/web.yaml": strings.Replace(files["apps/web.yaml"], "replicas: 2", "replicas: 3", 1)})
	flux("reconcile", "kustomization", "platform-infra", "--with-source")
	flux("reconcile", "kustomization", "platform-apps")
	h.Equal(t, "replicas after a commit", availableReplicas(t, kube, "shop"), 3)
	all := flux("get", "all")
	h.Contains(t, all, "gitrepository/platform", "kustomization/platform-infra", "kustomization/platform-apps")
	h.Equal(t, "objects at the commit", strings.Count(all, "Applied revision: main@sha1:"+commit[:8]), 2)

	h.Contains(t, flux("tree", "kustomization", "platform-apps"), "Deployment/shop/web")
	h.Contains(t, flux("events", "--for", "Kustomization/platform-apps"), "ReconciliationSucceeded", commit)
	inNamespace := func(namespace string, args ...string) string {
		command := s.Command("flux", append(args, "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "--namespace", namespace)...)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("flux %s: %v\n%s", args, err, output)
		}
		return string(output)
	}
	h.Contains(t, inNamespace("shop", "trace", "deployment", "web"), "platform-apps", "GitRepository", commit)
	h.Contains(t, inNamespace("flux-system", "check"), "helm-controller: deployment ready", "alerts.notification", "all checks passed")

	stack.vars["sync_interval"] = "60"
	stack.apply()
	stack.destroy()
	h.Refused(t, s.Try(http.MethodGet, arm.GroupID(s.Subscription, "gitops-rg"), h.GroupVersion, nil), "ResourceGroupNotFound")
}

// Terraform reads back no secret, so each kind of source must plan empty without them.
func TestTerraformSourcesWithSecrets(t *testing.T) {
	t.Parallel()
	for provider, versions := range map[string]string{"4": example("gitops"), "3": "testdata/azurerm3"} {
		t.Run("azurerm "+provider, func(t *testing.T) {
			t.Parallel()
			source := t.TempDir()
			for _, file := range []string{"testdata/gitops-sources/main.tf", filepath.Join(versions, "versions.tf")} {
				h.Check(t, os.WriteFile(filepath.Join(source, filepath.Base(file)), h.Must(os.ReadFile(file)), 0o600))
			}
			testSourcesWithSecrets(t, source)
		})
	}
}

func testSourcesWithSecrets(t *testing.T, source string) {
	s := shared(t)
	cluster := s.Cluster(t)
	manifest := func(name string) sourcetest.Files {
		return sourcetest.Files{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: " + name + "}}"}
	}
	https, ssh := sourcetest.NewRepository(t, manifest("https")).HTTPS(), sourcetest.NewRepository(t, manifest("ssh")).SSH()
	private, public := sourcetest.NewSSHKey(t)
	ssh.Authorize(t, public)
	stack := newStack(t, s.API, source)
	stack.vars["given"] = string(h.Must(json.Marshal(map[string]string{
		"cluster": string(cluster), "user": sourcetest.User, "password": sourcetest.Password,
		"https": https.URL, "ca": string(https.CA), "ssh": ssh.URL, "key": string(private), "known_hosts": string(ssh.KnownHosts),
		"s3": sourcetest.NewS3(t, manifest("s3")).URL, "bucket": sourcetest.BucketName,
	})))
	stack.vars["settings"] = `{"a" = "1", "b" = "2"}`
	stack.apply()
	kube := s.Admin(t, cluster)
	applied := func() int {
		return len(h.Must(kube.CoreV1().ConfigMaps("default").List(t.Context(),
			metav1.ListOptions{LabelSelector: "kustomize.toolkit.fluxcd.io/name"})).Items)
	}
	h.Equal(t, "objects applied", applied(), 3)

	stack.vars["settings"], stack.vars["interval"] = `{"a" = "3"}`, "30"
	stack.apply()
	for _, configuration := range s.Get(t, cluster.Child("providers/Microsoft.KubernetesConfiguration/fluxConfigurations"),
		"2025-04-01").Objects("value") {
		h.Equal(t, configuration.Text("name")+" after an update", configuration.Text("properties.complianceState"), "Compliant")
	}
	stack.destroy()
	h.Equal(t, "objects left", applied(), 0)
}

func TestTerraformArcWithGit(t *testing.T) {
	t.Parallel()
	s := shared(t)
	kube := s.Admin(t, s.Cluster(t))
	_, files := exampleRepository(t)
	// Terraform's default scope confines the configuration to its own namespace.
	repository := sourcetest.NewRepository(t, sourcetest.Files{
		"apps/web.yaml": files["apps/web.yaml"], "apps/kustomization.yaml": "namespace: flux-config\nresources: [web.yaml]",
	})
	// The agent keeps trying until Terraform has registered its cluster.
	id := h.ArcID(arm.GroupID(s.Subscription, "arc-git-rg"), "arc-git-cluster")
	h.Background(t, s.AgentCommand(t, id, h.Key(), kube.File(t)))
	stack := newStack(t, s.API, example("arc"))
	stack.vars["name"], stack.vars["agent_public_key"], stack.vars["git_url"] = "arc-git", h.Key().Encoded(), repository.HTTP().URL
	stack.tofu("apply", "-auto-approve")
	h.Eventually(t, func() error {
		p := s.Get(t, id.Child("providers/Microsoft.KubernetesConfiguration/fluxConfigurations/apps"), "2025-04-01").Object("properties")
		if p.Text("complianceState") != "Compliant" {
			return fmt.Errorf("not compliant: %v", p)
		}
		return nil
	})
	// The outputs catch up with what the agent has reported since the cluster was created.
	stack.tofu("apply", "-auto-approve", "-refresh-only")
	stack.planEmpty()
	stack.destroy()
	h.Refused(t, s.Try(http.MethodGet, id.GroupID(), h.GroupVersion, nil), "ResourceGroupNotFound")
	h.Equal(t, "replicas, which were not to be pruned", availableReplicas(t, kube, "flux-config"), 2)
}
