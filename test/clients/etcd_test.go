//go:build clients

package clients

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	h "github.com/aksle-dev/aksle/test/harness"
)

// The commands of docs/operations.md, for one member on loopback. The stock etcd is older than the linked one.
func TestTheWalkThroughOnAStockEtcd(t *testing.T) {
	t.Parallel()
	dir, clientPort := t.TempDir(), fmt.Sprint(unusedPort())
	local := strings.NewReplacer(",b=https://10.0.0.2:2380,c=https://10.0.0.3:2380", "", "10.0.0.1", "127.0.0.1",
		"2379", clientPort, "2380", fmt.Sprint(unusedPort()), "etcd --name", "exec "+stockProgram("etcd")+" --name")
	var script string
	for _, block := range shellBlock.FindAllStringSubmatch(string(h.Must(os.ReadFile("../../docs/operations.md"))), -1) {
		if strings.Contains(block[1], "openssl") {
			script += local.Replace(block[1])
		}
	}
	etcd := exec.Command("sh", "-ec", script)
	etcd.Dir = dir
	member := h.Background(t, etcd)
	member.Await(t, "ready to serve client requests")

	flags := []string{
		"--etcd-endpoints", "https://127.0.0.1:" + clientPort, "--key-file", dir + "/state.key",
		"--etcd-ca", dir + "/etcd-ca.pem", "--etcd-ca-key", dir + "/etcd-ca.key",
	}
	first := h.Start(t, flags...)
	id := first.Cluster(t)
	kube, second := first.Admin(t, id), h.Start(t, flags...)
	first.Stop()
	h.Eventually(t, kube.ListPods)
	h.Equal(t, "nodes after the hand-over", len(kube.Nodes(t, "")), 1)
	second.Delete(t, id, h.AKSVersion)

	// A control plane that is still starting must end with the lease, not when it gives up on etcd by itself.
	h.Must(second.Send(http.MethodPut, id, h.AKSVersion, h.ClusterBody()))
	awaitComponents := func(some bool) {
		h.Eventually(t, func() error {
			if running := second.Components(t); (len(running) > 0) != some {
				return fmt.Errorf("%d components run", len(running))
			}
			return nil
		})
	}
	awaitComponents(true)
	h.Check(t, member.Process.Signal(syscall.SIGSTOP))
	awaitComponents(false)
	h.Check(t, member.Process.Signal(syscall.SIGCONT))
	h.Equal(t, "a component ended by itself", strings.Contains(second.Log.String(), "restarting a component"), false)
}
