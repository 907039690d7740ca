//go:build nodes && linux

package nodes

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/test/harness"
)

// variant is the app with a variable that no other image has.
func variant(value string) v1.Image {
	return harness.Must(mutate.Config(appImage(), v1.Config{Entrypoint: []string{"/app"}, Env: []string{"VARIANT=" + value}}))
}

func (c cluster) runVariant(t *testing.T, pod *corev1.Pod, image, value string) {
	t.Helper()
	pod.Spec.Containers[0].Image = image
	c.run(t, pod)
	harness.Contains(t, harness.Must(c.app(pod.Name, "read", "/proc/1/environ")), "VARIANT="+value)
}

func TestPullFromARegistry(t *testing.T) {
	f := shared(t)
	certificate := harness.Must(harness.Must(outsideAuthority.Issue(pki.Subject{Name: "registry", Hosts: []string{outsideName}})).TLS())
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	secure := harness.Must(tls.Listen("tcp", outsideAddress+":443", &tls.Config{Certificates: []tls.Certificate{certificate}}))
	plain := harness.Must(net.Listen("tcp", plainRegistry))
	for _, listener := range []net.Listener{secure, plain} {
		defer listener.Close()
		go func() { _ = http.Serve(listener, handler) }()
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: outsideAuthority.Pool()}}
	for kind, host := range map[string]string{"secure": outsideName, "plain": plainRegistry} {
		harness.Check(t, remote.Write(harness.Must(name.ParseReference(outsideName+"/"+kind+":1")),
			variant(kind), remote.WithTransport(transport)))
		f.runVariant(t, pod(kind, ""), host+"/"+kind+":1", kind)
	}
}

func TestLoadOntoRunningNodes(t *testing.T) {
	f := shared(t)
	// The second load gives the name another meaning.
	for i, value := range []string{"first", "second"} {
		dir, archive := t.TempDir(), filepath.Join(t.TempDir(), "oci.tar.gz")
		named := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": "late:1"})
		harness.Check(t, harness.Must(layout.Write(dir, empty.Index)).AppendImage(variant(value), named))
		harness.Run(t, exec.Command("tar", "-czf", archive, "-C", dir, "."))
		harness.Equal(t, "loaded", f.server.Aksle(t, "image", "load", archive), "docker.io/library/late:1\n")
		f.runVariant(t, pod(value, f.nodes[i].Name), "late:1", value)
	}
}

func TestLoadRefusals(t *testing.T) {
	s := sharedServer(t)
	notes := filepath.Join(t.TempDir(), "notes.txt")
	harness.Check(t, os.WriteFile(notes, []byte("no archive"), 0o600))
	load := func(api harness.API) string {
		return harness.RunFailing(t, api.Command(harness.Binary(), "image", "load", notes))
	}

	harness.Contains(t, load(s.API), "notes.txt", "no usable Docker or OCI archive")
	contributor, id := s.Principal(t)
	s.Assign(t, "Contributor", id, s.Scope())
	harness.Contains(t, load(contributor), "AuthorizationFailed")
	harness.Equal(t, "status without a token",
		harness.Must(s.Plain.Post(s.Endpoint+"/aksle/images", "", nil)).StatusCode, http.StatusUnauthorized)
	simulating := harness.Start(t)
	harness.Contains(t, load(simulating.API), "--nodes real")
	for rule, s := range map[string]*harness.Server{"image-archive": s, "images-simulated": simulating} {
		_, err := s.Do(t.Context(), http.MethodPost, s.Endpoint+"/aksle/images", "no archive")
		harness.RefusedBy(t, err, rule)
	}
}
