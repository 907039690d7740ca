//go:build nodes && linux

package nodes

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/nodes/images"
	"github.com/aksle-dev/aksle/test/harness"
)

// appName is the image of harness.Deployment.
const appName = "app.example/app:1"

var appImage = sync.OnceValue(func() v1.Image {
	program := filepath.Join(world, "app")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "./testdata/app")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the app: %v\n%s", err, output))
	}
	return harness.Must(images.FromProgram("app", harness.Must(os.ReadFile(program))))
})

func loadApp(t testing.TB, s *harness.Server) {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "app.tar")
	harness.Check(t, tarball.WriteToFile(archive, name.MustParseReference(appName), appImage()))
	harness.Equal(t, "loaded", s.Aksle(t, "image", "load", archive), appName+"\n")
}

// start runs a server of the test's own, which has the app's image.
func start(t testing.TB, flags ...string) *harness.Server {
	t.Helper()
	s := harness.Start(t, append(flags, "--nodes", "real")...)
	loadApp(t, s)
	return s
}

// cluster has real nodes.
type cluster struct {
	harness.Kube
	id arm.ID
}

func create(t testing.TB, s *harness.Server, settings ...any) cluster {
	t.Helper()
	id := harness.ClusterID(s.LastingGroup(t), "cluster")
	s.Put(t, id, harness.AKSVersion, harness.ClusterBody(settings...))
	return cluster{s.Admin(t, id), id}
}

var (
	sharedServer = harness.Shared("--nodes", "real", "--spares", "1")
	sharedOnce   sync.Once
	sharedValue  fixture
)

// fixture is a cluster of two nodes that enforces network policies. The pod "client" runs on the first node,
// and "web" on the second, behind a Service of its name.
type fixture struct {
	cluster
	server      *harness.Server
	nodes       []corev1.Node
	client, web *corev1.Pod
}

func shared(t *testing.T) fixture {
	t.Helper()
	sharedOnce.Do(func() {
		f := fixture{server: sharedServer(t)}
		loadApp(t, f.server)
		f.cluster = create(t, f.server, "pool.count", 2, "networkProfile.networkPolicy", "azure", "autoScalerProfile.scan-interval", "1s",
			"oidcIssuerProfile.enabled", true, "securityProfile.workloadIdentity.enabled", true)
		f.nodes = f.Nodes(t, "system")
		f.expose(t, "web", corev1.ServiceTypeClusterIP)
		f.client, f.web = f.run(t, pod("client", f.nodes[0].Name)), f.run(t, pod("web", f.nodes[1].Name))
		sharedValue = f
	})
	if sharedValue.server == nil {
		t.Fatal("the shared cluster did not start")
	}
	return sharedValue
}

// pod describes the app's server, labelled app=name. Without a node, the scheduler chooses.
func pod(name, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: appName}}},
	}
}

// run creates a pod, and returns it once it is running.
func (c cluster) run(t testing.TB, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	pods := c.CoreV1().Pods("default")
	_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		current, err := pods.Get(t.Context(), pod.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if pod = current; pod.Status.Phase != corev1.PodRunning {
			events := harness.Must(c.CoreV1().Events("default").
				List(t.Context(), metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.name=" + pod.Name}))
			for _, event := range events.Items {
				err = fmt.Errorf("%s: %s", event.Reason, event.Message)
			}
			return fmt.Errorf("%s is %s (%w)", pod.Name, pod.Status.Phase, err)
		}
		return nil
	})
	return pod
}

// expose puts a Service before the pods labelled app=name: HTTP at port 80, HTTPS at 443, and an echo at 80 over UDP.
func (c cluster) expose(t testing.TB, name string, kind corev1.ServiceType) *corev1.Service {
	t.Helper()
	service, err := c.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.ServiceSpec{Type: kind, Selector: map[string]string{"app": name}, Ports: []corev1.ServicePort{
			{Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080)},
			{Name: "https", Port: 443, TargetPort: intstr.FromInt32(8443)},
			{Name: "echo", Port: 80, TargetPort: intstr.FromInt32(8080), Protocol: corev1.ProtocolUDP},
		}},
	}, metav1.CreateOptions{})
	harness.Check(t, err)
	return service
}

// balancerAddress waits for a LoadBalancer Service's address.
func (c cluster) balancerAddress(t testing.TB, name string) (address string) {
	t.Helper()
	harness.Eventually(t, func() error {
		service, err := c.CoreV1().Services("default").Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if len(service.Status.LoadBalancer.Ingress) == 0 {
			return fmt.Errorf("%s has no address", name)
		}
		address = service.Status.LoadBalancer.Ingress[0].IP
		return nil
	})
	return address
}

// app runs one of the app's commands in a pod, and returns its output.
func (c cluster) app(pod string, args ...string) (string, error) {
	request := c.CoreV1().RESTClient().Post().Namespace("default").Resource("pods").Name(pod).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Command: append([]string{"/app"}, args...), Stdout: true, Stderr: true}, scheme.ParameterCodec)
	executor, err := remotecommand.NewSPDYExecutor(c.Config, http.MethodPost, request.URL())
	if err != nil {
		return "", err
	}
	var output harness.Output
	if err := executor.StreamWithContext(context.Background(), remotecommand.StreamOptions{Stdout: &output, Stderr: &output}); err != nil {
		return "", fmt.Errorf("%w: %s", err, &output)
	}
	return output.String(), nil
}

// awaitText waits until what fetch returns holds the wanted text.
func awaitText(t testing.TB, want string, fetch func() (string, error)) {
	t.Helper()
	harness.Eventually(t, func() error {
		got, err := fetch()
		if err == nil && !strings.Contains(got, want) {
			err = fmt.Errorf("want %q in %q", want, got)
		}
		return err
	})
}

func (c cluster) awaitApp(t testing.TB, want, pod string, args ...string) {
	t.Helper()
	awaitText(t, want, func() (string, error) { return c.app(pod, args...) })
}

// awaitFailure waits until a command fails in the pod, for the given reason.
func (c cluster) awaitFailure(t testing.TB, reason, pod string, args ...string) {
	t.Helper()
	awaitText(t, reason, func() (string, error) {
		output, err := c.app(pod, args...)
		if err == nil {
			return "", fmt.Errorf("%v still gives %q", args, output)
		}
		return err.Error(), nil
	})
}

// fetch gets a page from the host, over a connection of its own.
func fetch(address string) (string, error) {
	response, err := (&http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}

func awaitPage(t testing.TB, want, address string) {
	t.Helper()
	awaitText(t, want, func() (string, error) { return fetch(address) })
}
