package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

func (g *gitOps) testHTTPS(t *testing.T) {
	const ns = "https"
	repository := sourcetest.NewRepository(t, files{"a.yaml": configMap(ns, "a", "tagged")})
	repository.Git("tag", "v1.2.0")
	repository.Commit(files{"a.yaml": configMap(ns, "a", "head")})
	server := repository.HTTPS()
	id := g.configure(t, ns, server.URL, "gitRepository.httpsUser", sourcetest.User, "gitRepository.httpsCACert", encoded(server.CA),
		"configurationProtectedSettings.httpsKey", encoded("wrong-password"))
	g.lacks(t, g.await(t, id, "Non-Compliant", "authentication required"), "wrong-password")

	g.patch(t, id, fluxVersion, `{"configurationProtectedSettings": {"httpsKey": "`+encoded(sourcetest.Password)+`"}}`)
	g.lacks(t, g.await(t, id, "Compliant"), sourcetest.Password)
	h.Equal(t, "the branch", g.value(t, ns, "a"), "head")

	// What a GET returns can be put back, at any version, without losing the password.
	for _, version := range []string{"2022-03-01", "2022-07-01", "2022-11-01", "2023-05-01", "2024-11-01", fluxVersion} {
		g.Put(t, id, version, g.Get(t, id, version))
	}
	g.patch(t, id, fluxVersion, `{"gitRepository": {"repositoryRef": {"semver": "1.x"}}}`)
	g.await(t, id, "Compliant", "v1.2.0@sha1:")
	h.Equal(t, "the tag", g.value(t, ns, "a"), "tagged")
}

func (g *gitOps) testSSH(t *testing.T) {
	const ns = "ssh"
	repository := sourcetest.NewRepository(t, files{"a.yaml": configMap(ns, "a", "x")})
	server := repository.SSH()
	id := g.configure(t, ns, server.URL, "gitRepository.sshKnownHosts", encoded(server.KnownHosts))
	generated := g.await(t, id, "Non-Compliant", "unable to authenticate").Text("repositoryPublicKey")
	server.Authorize(t, generated)
	g.lacks(t, g.await(t, id, "Compliant"), "PRIVATE KEY")
	h.Equal(t, "the key after an update", g.patch(t, id, fluxVersion, `{}`).Text("repositoryPublicKey"), generated)

	private, public := sourcetest.NewSSHKey(t)
	server.Authorize(t, public)
	g.patch(t, id, fluxVersion, `{"configurationProtectedSettings": {"sshPrivateKey": "`+encoded(private)+`"}}`)
	g.await(t, id, "Compliant", strings.TrimSpace(public), repository.Commit(nil))
	h.Equal(t, "the object", g.value(t, ns, "a"), "x")
}

// testStorage moves one configuration through every other kind of source.
func (g *gitOps) testStorage(t *testing.T) {
	const ns = "storage"
	content := func(value string) files { return files{"apps/a.yaml": configMap(ns, "a", value)} }
	s3, blobs, registry := sourcetest.NewS3(t, content("s3")), sourcetest.NewBlobs(t, content("blob")), sourcetest.NewRegistry(t)
	from := func(kind, field string, source arm.Doc, settings ...any) arm.ID {
		source["syncIntervalInSeconds"] = 1
		return g.configure(t, ns, "", append(settings, "gitRepository", nil, "sourceKind", kind, field, source)...)
	}

	id := from("Bucket", "bucket", arm.Doc{"url": s3.URL, "bucketName": sourcetest.BucketName, "accessKey": sourcetest.User},
		"configurationProtectedSettings.bucketSecretKey", encoded(sourcetest.Password))
	g.awaitValue(t, ns, "a", "s3")
	s3.Put(content("s3 again"))
	g.awaitValue(t, ns, "a", "s3 again")

	from("AzureBlob", "azureBlob", arm.Doc{"url": blobs.URL, "containerName": sourcetest.BucketName, "accountKey": sourcetest.AccountKey})
	g.awaitValue(t, ns, "a", "blob")
	g.lacks(t, g.await(t, id, "Compliant"), sourcetest.AccountKey)
	g.Delete(t, id, fluxVersion)
	from("AzureBlob", "azureBlob", arm.Doc{"url": blobs.URL, "containerName": sourcetest.BucketName, "sasToken": "sig=expired"})
	g.lacks(t, g.await(t, id, "Non-Compliant", "403 AuthenticationFailed"), "sig=expired")
	g.patch(t, id, fluxVersion, `{"azureBlob": {"sasToken": "`+sourcetest.SASToken+`"}}`)
	g.awaitValue(t, ns, "a", "blob")

	digest := registry.Push("apps:1.0.0", content("oci"))
	login := h.JSON(`{"auths": {%q: {"auth": %q}}}`, strings.TrimPrefix(registry.URL, "oci://"),
		encoded(sourcetest.User+":"+sourcetest.Password))
	h.Must(g.kube.CoreV1().Secrets(ns).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "registry"}, Data: map[string][]byte{corev1.DockerConfigJsonKey: h.Must(json.Marshal(login))},
	}, metav1.CreateOptions{}))
	from("OCIRepository", "ociRepository",
		arm.Doc{"url": registry.URL + "/apps", "insecure": true, "localAuthRef": "registry", "repositoryRef": arm.Doc{"semver": "1.x"}})
	g.await(t, id, "Compliant", "1.0.0@"+digest)
	g.await(t, id, "Compliant", "1.1.0@"+registry.Push("apps:1.1.0", content("oci again")))
	h.Equal(t, "from the registry", g.value(t, ns, "a"), "oci again")
	g.patch(t, id, fluxVersion, `{"ociRepository": {"verify": {"provider": "cosign"}}}`)
	g.await(t, id, "Non-Compliant", "spec.verify is not supported")
}

func (g *gitOps) testSlowSource(t *testing.T) {
	asked := make(chan struct{}, 100)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	defer silent.Close()
	defer silent.CloseClientConnections()
	slow := g.id("fluxConfigurations", "slow")
	h.Must(g.Send(http.MethodPut, slow, fluxVersion, fluxBody("slow", silent.URL)))
	<-asked
	repository := sourcetest.NewRepository(t, files{"a.yaml": configMap("quick", "a", "x")})
	g.await(t, g.configure(t, "quick", repository.HTTP().URL), "Compliant")
	g.await(t, slow, "Pending")
	g.Delete(t, slow, fluxVersion)

	g.await(t, g.configure(t, "slow", silent.URL, "gitRepository.timeoutInSeconds", 1), "Non-Compliant",
		"did not arrive within the timeout of 1s")
	g.Delete(t, slow, fluxVersion)
}

func (g *gitOps) testRefusals(t *testing.T) {
	url := sourcetest.NewRepository(t, nil).HTTP().URL
	id := g.id("fluxConfigurations", "refused")
	for want, settings := range map[string][]any{
		"starts with https:// or http:// or ssh://": {"gitRepository.url", "file:///srv/repository"},
		"may hold no password":                      {"gitRepository.url", strings.Replace(url, "://", "://user:hidden-password@", 1)},
		"properties.bucket.url is required":         {"sourceKind", "Bucket"},
		"must be in base64":                         {"configurationProtectedSettings.httpsKey", "hidden-password"},
		"must be a private key": {"gitRepository.url", "git@127.0.0.1:repository",
			"configurationProtectedSettings.sshPrivateKey", encoded("hidden-password")},
		"not a range of versions":    {"gitRepository.repositoryRef.semver", "newest"},
		"syncIntervalInSeconds is 0": {"gitRepository.syncIntervalInSeconds", 0},
		"leads out of the source":    {"kustomizations.all.path", "apps/../.."},
		`depends on "infra"`:         {"kustomizations.all.dependsOn", []string{"infra"}},
		"in a circle: all, b, all": {"kustomizations.all.dependsOn", []string{"b"},
			"kustomizations.b.dependsOn", []string{"all"}},
		`"my_apps" names an object`:                {"namespace", "my_apps"},
		"would both use Kustomization/refused-all": {"kustomizations.ALL.path", "other"},
		"such as PT1H30M":                          {"reconciliationWaitDuration", "soon"},
	} {
		refusal := h.Refused(t, g.Try(http.MethodPut, id, fluxVersion, fluxBody("refused", url, settings...)), "ValidationFailed")
		h.Contains(t, refusal.Message, want)
		g.lacks(t, arm.Doc{"message": refusal.Message}, "hidden-password")
	}
	h.RefusedBy(t, g.Try(http.MethodPut, id, fluxVersion, fluxBody("refused", url, "sourceKind", "Bucket")), "flux-source-mismatch")
	onGroup := g.cluster.GroupID().Child("providers/Microsoft.KubernetesConfiguration/fluxConfigurations/refused")
	h.Contains(t, h.Refused(t, g.Try(http.MethodPut, onGroup, fluxVersion, fluxBody("refused", url)), "ValidationFailed").Message,
		"below a cluster")

	g.configure(t, "refused", url)
	h.Contains(t, h.Refused(t, g.Try(http.MethodPut, id, fluxVersion, fluxBody("moved", url)), "ValidationFailed").Message,
		"cannot be changed")
	h.RefusedBy(t, g.Try(http.MethodGet, id.Child("operations", "none"), fluxVersion, nil), "configuration-operation-missing")
	g.Delete(t, id, fluxVersion)
}

func (g *gitOps) sourceControl(t *testing.T, name, url, scope, params string, settings ...any) arm.ID {
	id := g.id("sourceControlConfigurations", name)
	body := h.JSON(`{"properties": {"repositoryUrl": %q, "operatorNamespace": %q, "operatorType": "flux",
		"operatorScope": %q, "operatorParams": %q}}`, url, name, scope, params)
	h.Apply(body.Object("properties"), settings...)
	first := h.Must(g.Send(http.MethodPut, id, sourceControlVersion, body)).Body.Object("properties")
	h.Equal(t, "the first answer", []string{first.Text("provisioningState"), first.Text("complianceStatus.complianceState"),
		first.Text("operatorType")}, []string{"Succeeded", "Pending", "Flux"})
	return id
}

func (g *gitOps) testSourceControl(t *testing.T) {
	const ns = "older"
	repository := sourcetest.NewRepository(t, files{
		"one/a.yaml": configMap("", "a", "x"), "one/b.yaml": configMap("", "b", "x"), "two/c.yaml": configMap("default", ns, "x"),
		"unlisted/d.yaml": configMap(ns, "d", "x"),
	})
	server := repository.SSH()
	id := g.sourceControl(t, ns, server.URL, "cluster",
		"--git-readonly --git-branch=main --git-path one,two --git-poll-interval=1s --git-user='A Bot' --sync-garbage-collection",
		"sshKnownHostsContents", encoded(server.KnownHosts))
	server.Authorize(t, g.Get(t, id, sourceControlVersion).Text("properties.repositoryPublicKey"))
	h.Equal(t, "the level", g.await(t, id, "Compliant", repository.Head()).Text("complianceStatus.messageLevel"), "Information")
	g.await(t, id, "Compliant", repository.Commit(files{"one/b.yaml": ""}))
	g.Delete(t, id, sourceControlVersion)
	h.Refused(t, g.Try(http.MethodGet, id, sourceControlVersion, nil), "ResourceNotFound")
	h.Equal(t, "what is left", []string{g.value(t, ns, "a"), g.value(t, ns, "b"), g.value(t, "default", ns), g.value(t, ns, "d")},
		[]string{"x", absent, "x", absent})
}

func (g *gitOps) testSourceControlFailures(t *testing.T) {
	const ns, params = "older-tenant", "--git-branch=main --git-poll-interval=1s"
	repository := sourcetest.NewRepository(t, files{"a.yaml": configMap("default", ns, "x")})
	url := repository.HTTP().URL
	id := g.sourceControl(t, ns, url, "namespace", "")
	g.await(t, id, "Failed", `no branch "master"`)
	g.sourceControl(t, ns, url, "namespace", params, "enableHelmOperator", true)
	h.Equal(t, "the level", g.await(t, id, "Noncompliant", "forbidden").Text("complianceStatus.messageLevel"), "Error")
	repository.Commit(files{"a.yaml": configMap("", "a", "x")})
	h.Equal(t, "the level", g.await(t, id, "Compliant", "No Helm operator").Text("complianceStatus.messageLevel"), "Warning")

	err := g.Try(http.MethodPut, id, sourceControlVersion, h.JSON(`{"properties": {"repositoryUrl": %q, "operatorNamespace": %q,
		"operatorScope": "namespace", "operatorParams": "--manifest-generation"}}`, url, ns))
	h.Contains(t, h.Refused(t, err, "ValidationFailed").Message, "unknown flag: --manifest-generation")
}
