//go:build clients

package clients

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestArcWithAStockCluster(t *testing.T) {
	t.Parallel()
	s, stock := shared(t), startStockCluster(t)
	stock.addNode(t, "small", "2")
	stock.addNode(t, "large", "16")

	// This agent falls silent, with its socket open, while the others work.
	silent := s.ArcCluster(t)
	h.Check(t, s.StartAgent(t, silent, stock.File(t)).Process.Signal(syscall.SIGSTOP))

	t.Run("Terraform", func(t *testing.T) { testArcTerraform(t, s, stock) })
	t.Run("CDKTF", func(t *testing.T) { testArcCDKTF(t, s, stock) })
	t.Run("kubectl", func(t *testing.T) { testArcKubectl(t, s, stock) })
	t.Run("silence", func(t *testing.T) { s.AwaitArc(t, silent, "connectivityStatus", "Offline") })
}

func testArcTerraform(t *testing.T, s *h.Server, stock *stockCluster) {
	stack := newStack(t, s.API, example("arc"))
	stack.vars["agent_public_key"] = h.Key().Encoded()
	stack.tofu("apply", "-auto-approve")
	outputs := stack.outputs()
	id := arm.ID(outputs.Text("id"))
	h.Equal(t, "the principal", outputs.Text("principal_id"), s.Get(t, id, h.ArcVersion).Text("identity.principalId"))

	agent := s.StartAgent(t, id, stock.File(t))
	stock.addNode(t, "late", "4")
	reported := s.AwaitArc(t, id, "totalNodeCount", 3)
	h.Contains(t, stack.tofu("apply", "-auto-approve", "-no-color"), "0 added, 0 changed, 0 destroyed")
	h.Equal(t, "the outputs", stack.outputs().Object("reported"), h.JSON(
		`{"agent_version": %q, "distribution": "generic", "kubernetes_version": %q, "total_node_count": 3, "total_core_count": 22}`,
		reported.Text("agentVersion"), stock.version))

	stack.tofu("state", "rm", "azurerm_arc_kubernetes_cluster.this")
	stack.tofu("import", "azurerm_arc_kubernetes_cluster.this", string(id))
	stack.vars["tags"] = `{env = "changed"}`
	stack.apply()
	h.Equal(t, "the tag", s.Get(t, id, h.ArcVersion).Text("tags.env"), "changed")
	if strings.Contains(agent.Log.String(), "disconnected") {
		t.Error("a change of tags ended the agent's connection")
	}

	stack.destroy()
	h.Refused(t, s.Try(http.MethodGet, id, h.ArcVersion, nil), "ResourceGroupNotFound")
	agent.Await(t, "no such connected cluster")
	h.Check(t, stock.CoreV1().Nodes().Delete(t.Context(), "late", metav1.DeleteOptions{}))
}

func testArcCDKTF(t *testing.T, s *h.Server, stock *stockCluster) {
	app := nodeExample(t, "cdktf")
	h.Check(t, os.WriteFile(filepath.Join(app, "agent.key"), h.Key().PEM, 0o600))
	synthesize := func(stage string) string {
		node := exec.Command("node", "main.js")
		node.Dir, node.Env = app, append(os.Environ(), "STAGE="+stage)
		h.Run(t, node)
		return filepath.Join(app, "cdktf.out/stacks/arc")
	}
	stack := newStack(t, s.API, synthesize("test"))
	stack.tofu("apply", "-auto-approve")
	id := arm.ID(stack.outputs().Text("id"))
	s.StartAgent(t, id, stock.File(t))

	stack.tofu("state", "rm", "azurerm_arc_kubernetes_cluster.cluster")
	stack.tofu("import", "azurerm_arc_kubernetes_cluster.cluster", string(id))
	h.Check(t, os.Rename(filepath.Join(synthesize("live"), "cdk.tf.json"), filepath.Join(stack.dir, "cdk.tf.json")))
	stack.apply()
	outputs := stack.outputs()
	h.Equal(t, "the outputs", []any{outputs.Text("kubernetes_version"), outputs.Int("total_node_count"),
		outputs.Int("total_core_count")}, []any{stock.version, 2, 18})
	h.Equal(t, "the tag", s.Get(t, id, h.ArcVersion).Text("tags.env"), "live")

	stack.destroy()
	h.Refused(t, s.Try(http.MethodGet, id, h.ArcVersion, nil), "ResourceGroupNotFound")
}

// kubectlFor prepares kubectl's commands for a kubeconfig.
func kubectlFor(t *testing.T, api h.API, kubeconfig []byte, flags ...string) func(...string) *exec.Cmd {
	flags = append(flags, "--kubeconfig", h.Kube{Kubeconfig: kubeconfig}.File(t), "--cache-dir", t.TempDir())
	return func(args ...string) *exec.Cmd { return api.Command("kubectl", slices.Concat(flags, args)...) }
}

// installAgent applies the printed manifests, and then does the kubelet's part: it runs the Deployment's
// arguments with the Secret's files and the service account's rights.
func installAgent(t *testing.T, s *h.Server, stock *stockCluster, id arm.ID) *h.Running {
	direct, files := kubectlFor(t, s.API, stock.Kubeconfig), t.TempDir()
	apply := direct("apply", "--warnings-as-errors", "-f", "-")
	apply.Stdin = strings.NewReader(s.Aksle(t, "connect", "-g", id.Group(), "-n", id.Name(), "--print-manifests", "--gitops=false"))
	h.Run(t, apply)
	for name, content := range h.Must(stock.CoreV1().Secrets("aksle-arc").Get(t.Context(), "agent", metav1.GetOptions{})).Data {
		h.Check(t, os.WriteFile(filepath.Join(files, name), content, 0o600))
	}
	pod := h.Must(stock.AppsV1().Deployments("aksle-arc").Get(t.Context(), "agent", metav1.GetOptions{})).Spec.Template.Spec
	agent := exec.Command(h.Binary())
	for _, arg := range pod.Containers[0].Args {
		agent.Args = append(agent.Args, strings.Replace(arg, pod.Containers[0].VolumeMounts[0].MountPath, files, 1))
	}
	token := h.Run(t, direct("create", "token", "-n", "aksle-arc", pod.ServiceAccountName))
	agent.Env = []string{
		"KUBECONFIG=" + h.Kube{Kubeconfig: tokenKubeconfig(stock.Config.Host, stock.Config.CAData, strings.TrimSpace(token))}.File(t),
	}
	running := h.Background(t, agent)
	s.AwaitArc(t, id, "connectivityStatus", "Connected")
	return running
}

func testArcKubectl(t *testing.T, s *h.Server, stock *stockCluster) {
	id := h.ArcID(s.Group(t), "shop #1 (büro)")
	agent := installAgent(t, s, stock, id)
	stock.addRunningPod(t, "web", "small")
	user, objectID := s.Principal(t)
	s.Assign(t, "Azure Arc Enabled Kubernetes Cluster User Role", objectID, id)
	signedIn := kubectlFor(t, user, user.ArcKubeconfig(t, id, "AAD"))
	h.Contains(t, h.RunFailing(t, signedIn("exec", "web", "--", "id")), "Forbidden", objectID)
	h.Contains(t, h.RunFailing(t, signedIn("get", "nodes", "--as", "admin", "--as-group", "system:masters")), "Forbidden", objectID)
	stock.Grant(t, "cluster-admin", "User", objectID)

	h.Contains(t, h.RunFailing(t, kubectlFor(t, s.API, s.ArcKubeconfig(t, id, "Token"))("get", "pods")), "needs a token of the cluster's")
	withToken := kubectlFor(t, s.API, s.ArcKubeconfig(t, id, "Token"), "--token", stock.Config.BearerToken)
	for _, kubectl := range []func(...string) *exec.Cmd{withToken, signedIn} {
		h.Contains(t, h.Run(t, kubectl("get", "nodes")), "small", "large")
		h.Contains(t, h.Run(t, kubectl("explain", "pod.spec.nodeName")), "nodeName")
		h.Background(t, kubectl("logs", "--follow", "web")).Await(t, "a line from web")
		for _, websockets := range []string{"true", "false"} {
			testArcStreams(t, func(args ...string) *exec.Cmd {
				command := kubectl(args...)
				command.Env = append(command.Env, "KUBECTL_REMOTE_COMMAND_WEBSOCKETS="+websockets, "KUBECTL_PORT_FORWARD_WEBSOCKETS="+websockets)
				return command
			})
		}
	}
	watch := h.Background(t, signedIn("get", "pods", "--watch"))
	watch.Await(t, "web")
	stock.addRunningPod(t, "later", "large")
	watch.Await(t, "later")

	agent.Kill()
	s.AwaitArc(t, id, "connectivityStatus", "Offline")
	// with and without a cache
	for _, kubectl := range []func(...string) *exec.Cmd{signedIn, kubectlFor(t, user, user.ArcKubeconfig(t, id, "AAD"))} {
		h.Contains(t, h.RunFailing(t, kubectl("get", "pods")), "is offline: its agent is not connected")
	}
}

func testArcStreams(t *testing.T, kubectl func(...string) *exec.Cmd) {
	input := strings.Repeat("more than a stream's window holds\n", 30_000)
	cat := kubectl("exec", "-i", "web", "--", "cat", "-")
	cat.Stdin = strings.NewReader(input)
	h.Equal(t, "exec returned its input", h.Run(t, cat) == "cat -\n"+input, true)

	forward := h.Background(t, kubectl("port-forward", "--address", "127.0.0.1", "web", ":8080"))
	defer forward.Kill()
	forward.Await(t, "-> 8080")
	conn := h.Must(net.Dial("tcp", regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forward.Log.String())))
	defer conn.Close()
	h.Must(fmt.Fprintln(conn, "hello"))
	lines := bufio.NewReader(conn)
	h.Equal(t, "the pod's answer", h.Must(lines.ReadString('\n'))+h.Must(lines.ReadString('\n')), "port 8080\nhello\n")
}
