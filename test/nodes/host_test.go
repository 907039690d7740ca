//go:build nodes && linux

package nodes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/test/harness"
)

// hostState is all of the host that nodes must not change, even while they run.
func hostState(t *testing.T) map[string]string {
	state := map[string]string{"firewall": harness.Run(t, exec.Command("iptables-save"))}
	for _, path := range strings.Fields(`self/mountinfo self/net/route sys/net/ipv4/ip_forward sys/net/netfilter/nf_conntrack_max
		sys/kernel/hostname sys/vm/overcommit_memory sys/vm/panic_on_oom sys/kernel/panic sys/kernel/panic_on_oops
		sys/kernel/keys/root_maxkeys sys/kernel/keys/root_maxbytes`) {
		state[path] = string(harness.Must(os.ReadFile("/proc/" + path)))
	}
	for _, link := range harness.Must(netlink.LinkList()) {
		state["links"] += link.Attrs().Name + " "
	}
	return state
}

// cgroupsOf finds the nodes' cgroups, which are named by boot.
func cgroupsOf(nodes []corev1.Node) (paths []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.ContainsFunc(nodes, func(node corev1.Node) bool { return entry.Name() == "aksle-"+node.Status.NodeInfo.BootID }) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// processesOf lists all that runs on the nodes.
func processesOf(nodes []corev1.Node) (found []procfs.Proc) {
	for _, proc := range harness.Must(procfs.AllProcs()) {
		cgroups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", proc.PID)) // it may have ended
		if stat, err := proc.Stat(); err == nil && stat.State != "Z" &&
			slices.ContainsFunc(nodes, func(node corev1.Node) bool { return strings.Contains(string(cgroups), node.Status.NodeInfo.BootID) }) {
			found = append(found, proc)
		}
	}
	return found
}

func checkGone(t *testing.T, nodes []corev1.Node) {
	t.Helper()
	harness.Equal(t, "processes", len(processesOf(nodes)), 0)
	harness.Equal(t, "cgroups", cgroupsOf(nodes), nil)
}

func TestTwoClustersAndACleanHost(t *testing.T) {
	before := hostState(t)
	s := start(t)
	left, right := create(t, s), create(t, s)
	var addresses, balancers []string
	for i, c := range []cluster{left, right} {
		name := []string{"left", "right"}[i]
		c.expose(t, name, corev1.ServiceTypeLoadBalancer)
		addresses, balancers = append(addresses, c.run(t, pod(name, "")).Status.PodIP), append(balancers, c.balancerAddress(t, name))
		awaitPage(t, "page of "+name, balancers[i])
		c.awaitApp(t, "page of "+name, name, "get", "http://"+addresses[i]+":8080")
	}
	harness.Equal(t, "the pods' address", addresses[0], addresses[1])
	onlyRight := right.run(t, pod("second", "")).Status.PodIP
	right.awaitApp(t, "page of second", "right", "get", "http://"+onlyRight+":8080")
	left.awaitFailure(t, "no route to host", "left", "get", "http://"+onlyRight+":8080")
	harness.Equal(t, "the host, while clusters run", hostState(t), before)

	nodes := right.Nodes(t, "")
	if len(processesOf(nodes)) == 0 || len(cgroupsOf(nodes)) == 0 {
		t.Fatal("a running node is not found, so a stray one would not be either")
	}
	s.Delete(t, right.id, harness.AKSVersion)
	checkGone(t, nodes)

	nodes = left.Nodes(t, "")
	s.Post(t, left.id.Child("stop"), harness.AKSVersion, nil)
	checkGone(t, nodes)
	for _, target := range harness.Must(harness.Must(procfs.NewProc(s.PID())).FileDescriptorTargets()) {
		if strings.HasPrefix(target, "net:") {
			t.Errorf("the server still holds the namespace %s", target)
		}
	}
	s.Post(t, left.id.Child("start"), harness.AKSVersion, nil)
	awaitPage(t, "page of left", balancers[0])

	// The cluster keeps its kind of nodes on a server whose new clusters are simulated.
	nodes = left.Nodes(t, "")
	s.Kill()
	s.Flags = nil
	s.Restart(t)
	checkGone(t, nodes)
	awaitPage(t, "page of left", balancers[0])

	nodes = left.Nodes(t, "")
	s.Post(t, left.id.Child("rotateClusterCertificates"), harness.AKSVersion, nil)
	checkGone(t, nodes)
	left.Kube = s.Admin(t, left.id)
	left.awaitApp(t, "page of left", "left", "get", "http://left.default")

	s.Post(t, left.id.Child("rotateServiceAccountSigningKeys"), harness.AKSVersion, nil)
	left.awaitApp(t, "200 ", "left", "api", "/api")

	nodes = left.Nodes(t, "")
	s.Stop()
	checkGone(t, nodes)
	harness.Equal(t, "the host, afterwards", hostState(t), before)
}

func TestDoctorAndServeNameTheSameLacks(t *testing.T) {
	harness.Contains(t, harness.Run(t, exec.Command(harness.Binary(), "doctor")), "can run real nodes")
	serve := []string{"serve", "--nodes", "real", "--listen", "127.0.0.1:0", "--data-dir", filepath.Join(t.TempDir(), "data")}
	for _, args := range [][]string{{"doctor"}, serve} {
		command := exec.Command(harness.Binary(), args...)
		command.Env = []string{"PATH=" + t.TempDir()}
		harness.Contains(t, harness.RunFailing(t, command),
			"containerd is not on the PATH\n      sudo apt-get install --no-install-recommends containerd")
	}
	for flag, refusal := range map[string]string{
		"--listen=" + outsideAddress + ":0": "--trust-cluster-users", "--private-listen=" + outsideAddress: "--trust-cluster-users",
		"--kubelet=/bin/true": "is not a kubelet", "--nodes=virtual": "simulated or real",
	} {
		harness.Contains(t, harness.RunFailing(t, exec.Command(harness.Binary(), append(serve, flag)...)), refusal)
	}
	harness.Start(t, "--nodes", "real", "--private-listen", outsideAddress, "--trust-cluster-users")
}

func TestNodesBootAfterTheBinaryIsRemoved(t *testing.T) {
	dir := t.TempDir()
	binary, data := filepath.Join(dir, "aksle"), filepath.Join(dir, "data")
	harness.Run(t, exec.Command("cp", harness.Binary(), binary))
	server := exec.Command(binary, "serve", "--nodes", "real", "--data-dir", data, "--listen", "127.0.0.1:0", "--spares", "0")
	harness.Background(t, server).Await(t, "is ready at")
	harness.Check(t, os.Remove(binary))
	api := harness.Connect(t, harness.Must(client.FromDataDir(data)))
	id := harness.ClusterID(api.LastingGroup(t), "cluster")
	api.Put(t, id, harness.AKSVersion, harness.ClusterBody())
	api.Delete(t, id, harness.AKSVersion) // or the killed server would leave its cgroups
}

func TestACopyOfTheFolderLeavesTheOriginalsNodesAlone(t *testing.T) {
	f := shared(t)
	copied := harness.Start(t)
	copied.Stop()
	lists := harness.Must(filepath.Glob(filepath.Join(f.server.Dir, "clusters/*/nodes/*/cgroups")))
	for _, list := range lists {
		target := strings.Replace(list, f.server.Dir, copied.Dir, 1)
		harness.Check(t, errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, harness.Must(os.ReadFile(list)), 0o600)))
	}
	idle := filepath.Join(cgroupsOf(f.Nodes(t, "system"))[0], "idle") // as a pod's is, before its first process
	harness.Check(t, os.Mkdir(idle, 0o755))
	copied.Restart(t)
	harness.Check(t, os.Remove(idle))
}
