package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/aksle-dev/aksle/test/harness"
)

func TestARestoredCopyNeverLeadsToItsOriginal(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func() []string{
		"embedded": func() []string { return nil },
		"external": func() []string { return h.StartEtcd(t) }, // whose replicas share their ports
	} {
		original := h.Start(t, flags()...)
		id := original.Cluster(t)
		file := filepath.Join(t.TempDir(), "backup")
		original.Aksle(t, "backup", file)
		restored := &h.Server{Dir: t.TempDir(), Flags: flags()}
		if i := slices.Index(original.Flags, "--key-file"); i >= 0 {
			restored.Flags = append(restored.Flags, original.Flags[i:i+2]...)
		}
		h.Run(t, exec.Command(h.Binary(), append([]string{"restore", file, "--data-dir", restored.Dir}, restored.Flags...)...))
		t.Cleanup(restored.Stop)
		restored.Restart(t)

		first, second := original.Admin(t, id), restored.Admin(t, id)
		h.Equal(t, name+": both have one address", first.Config.Host == second.Config.Host, false)
		h.Eventually(t, second.ListPods)
		second.Deploy(t, h.Deployment("copy", 1, "10m"))
		h.Equal(t, name+": the original's Deployments",
			len(h.Must(first.AppsV1().Deployments("default").List(t.Context(), metav1.ListOptions{})).Items), 0)
		h.Contains(t, restored.Log.String(), "has moved")
		h.Contains(t, fmt.Sprint(restored.Notices(t, id)), "fetch them again")
		restored.Stop()
		original.Stop()
	}
}

func TestAClusterFollowsItsServerAndYieldsItsPort(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	id := s.Cluster(t)
	address, endpoint := strings.TrimPrefix(s.Admin(t, id).Config.Host, "https://"), strings.TrimPrefix(s.Endpoint, "https://")
	s.Stop()
	for _, taken := range []string{address, endpoint} {
		defer h.Must(net.Listen("tcp", taken)).Close()
	}
	s.Flags = []string{"--listen", "127.0.0.1:0"}
	s.Restart(t)

	kube := s.Admin(t, id)
	h.Equal(t, "the kubeconfig names the other program's port", strings.HasSuffix(kube.Config.Host, address), false)
	h.Eventually(t, kube.ListPods)
	issuer := s.Get(t, id, h.AKSVersion).Text("properties.oidcIssuerProfile.issuerURL")
	h.Contains(t, issuer, s.Endpoint+"/")
	_, discovery := raw(t, s, http.MethodGet, strings.TrimPrefix(issuer, s.Endpoint)+".well-known/openid-configuration", "", "")
	h.Equal(t, "the published issuer", discovery.Text("issuer"), issuer)
	h.Contains(t, string(h.Must(kube.Discovery().RESTClient().Get().AbsPath("/.well-known/openid-configuration").DoRaw(t.Context()))),
		issuer)
	response, _ := raw(t, s, http.MethodGet, "/oidc/"+s.Tenant+"/none/.well-known/openid-configuration", "", "")
	h.Equal(t, "another issuer", response.Header.Get("Aksle-Rule"), "issuer-unknown")
}
