//go:build clients

package clients

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"

	"github.com/aksle-dev/aksle/internal/pki"
	h "github.com/aksle-dev/aksle/test/harness"
)

// stockCluster is a cluster that Aksle did not make: conda-forge's kube-apiserver on its etcd.
type stockCluster struct {
	h.Kube
	// version is what the program says of itself.
	version     string
	kubeletPort int
}

func stockProgram(name string) string {
	return filepath.Join(os.Getenv("AKSLE_TOOLS"), "stock/bin", name)
}

func unusedPort() int {
	listener := h.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func startStockCluster(t *testing.T) *stockCluster {
	dir := t.TempDir()
	write := func(name, content string) string {
		h.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	authority := h.Must(pki.NewAuthority("stock"))
	serving := h.Must(authority.Issue(pki.Subject{Name: "stock", Hosts: []string{"127.0.0.1"}}))
	etcd, port, token := fmt.Sprint("http://127.0.0.1:", unusedPort()), unusedPort(), uuid.NewString()
	h.Background(t, exec.Command(stockProgram("etcd"), "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", "http://127.0.0.1:0"))
	key := write("accounts.key", string(h.OtherKey().PEM))
	h.Background(t, exec.Command(stockProgram("kube-apiserver"), "--etcd-servers", etcd, "--bind-address",
		"127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24",
		"--tls-cert-file", write("serving.crt", serving.Cert), "--tls-private-key-file", write("serving.key", serving.Key),
		"--service-account-issuer", "stock", "--service-account-key-file", key, "--service-account-signing-key-file", key,
		"--token-auth-file", write("tokens.csv", token+",admin,admin,system:masters\n"), "--authorization-mode", "RBAC",
		"--disable-admission-plugins", "ServiceAccount"))

	kubelet := httptest.NewTLSServer(standInKubelet())
	t.Cleanup(kubelet.Close)
	c := &stockCluster{
		Kube:        h.NewKube(t, tokenKubeconfig(fmt.Sprint("https://127.0.0.1:", port), []byte(authority.Cert), token)),
		version:     strings.TrimSpace(strings.TrimPrefix(h.Run(t, exec.Command(stockProgram("kube-apiserver"), "--version")), "Kubernetes v")),
		kubeletPort: kubelet.Listener.Addr().(*net.TCPAddr).Port,
	}
	h.Eventually(t, func() error { return c.Discovery().RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error() })
	return c
}

func tokenKubeconfig(server string, ca []byte, token string) []byte {
	return h.Must(clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"stock": {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"stock": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"stock": {Cluster: "stock", AuthInfo: "stock"}},
		CurrentContext: "stock",
	}))
}

func (c *stockCluster) addNode(t *testing.T, name, cores string) {
	h.Must(c.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Capacity:        corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cores)},
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(c.kubeletPort)}},
	}}, metav1.CreateOptions{}))
}

func (c *stockCluster) addRunningPod(t *testing.T, name, node string) {
	pods := c.CoreV1().Pods("default")
	pod := h.Must(pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{
		NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app.example/app:1"}},
	}}, metav1.CreateOptions{}))
	pod.Status.Phase = corev1.PodRunning
	h.Must(pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{}))
}

// standInKubelet speaks the kubelet's streaming protocols, with Kubernetes' own code, for pods that only echo.
func standInKubelet() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/containerLogs/default/{pod}/app", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, "a line from", r.PathValue("pod"))
		if r.FormValue("follow") == "true" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})
	mux.HandleFunc("/exec/default/{pod}/app", func(w http.ResponseWriter, r *http.Request) {
		remotecommand.ServeExec(w, r, echoPod{}, r.PathValue("pod"), "", "app", r.URL.Query()["command"], h.Must(remotecommand.NewOptions(r)),
			time.Minute, time.Minute, remotecommand.SupportedStreamingProtocols)
	})
	mux.HandleFunc("/portForward/default/{pod}", func(w http.ResponseWriter, r *http.Request) {
		portforward.ServePortForward(w, r, echoPod{}, r.PathValue("pod"), "", h.Must(portforward.NewV4Options(r)),
			time.Minute, time.Minute, portforward.SupportedProtocols)
	})
	return mux
}

type echoPod struct{}

func (echoPod) ExecInContainer(_ context.Context, _, _, _ string, command []string, in io.Reader, out, _ io.WriteCloser,
	_ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	_, err := io.Copy(out, io.MultiReader(strings.NewReader(strings.Join(command, " ")+"\n"), in))
	return err
}

func (echoPod) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	_, err := io.Copy(stream, io.MultiReader(strings.NewReader(fmt.Sprintln("port", port)), stream))
	return err
}
