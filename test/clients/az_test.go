//go:build clients

package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestAz(t *testing.T) {
	t.Parallel()
	s, home := shared(t), t.TempDir()
	run := func(program string, args ...string) string {
		t.Helper()
		command := s.Command(program, args...)
		command.Env = append(command.Env, "HOME="+home)
		return strings.TrimSpace(h.Run(t, command))
	}
	az := func(line string, more ...string) string {
		t.Helper()
		return run("az", append(strings.Fields(line), more...)...)
	}
	run(h.Binary(), "login")
	if _, err := os.Stat(filepath.Join(home, ".azure")); err == nil {
		t.Error("az touched the folder of the user's real login")
	}

	az("group create -n cli -l westeurope")
	az("aks create -g cli -n one --node-count 1 --kubernetes-version 1.35.8 --service-principal "+
		"11111111-1111-1111-1111-111111111111 --client-secret first --ssh-key-value", h.SSHKey())
	h.Equal(t, "the list", az("aks list -g cli -o tsv --query [].name"), "one")
	az("aks nodepool add -g cli --cluster-name one -n work --node-count 1 --labels tier=work")
	az("aks scale -g cli -n one --nodepool-name nodepool1 --node-count 2")
	az("aks get-credentials -g cli -n one")
	versions := func() []string {
		return strings.Fields(run("kubectl", "get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"))
	}
	h.Equal(t, "the nodes", versions(), []string{"v1.35.8", "v1.35.8", "v1.35.8"})

	h.Contains(t, az("aks get-upgrades -g cli -n one -o tsv --query controlPlaneProfile.upgrades[].kubernetesVersion"), "1.36.5")
	az("aks upgrade -g cli -n one -k 1.36.4 --control-plane-only --yes")
	h.Equal(t, "the nodes after the control plane's upgrade", versions(), []string{"v1.35.8", "v1.35.8", "v1.35.8"})
	// With --kubernetes-version, az 2.45 fails on an attribute that its own model lacks, before it sends a change.
	az("aks nodepool upgrade -g cli --cluster-name one -n work --node-image-only")
	h.Contains(t, run("kubectl", "get", "nodes", "-l", "tier=work", "-o", "name"), "vmss000001")
	az("aks upgrade -g cli -n one -k 1.36.5 --yes")
	h.Equal(t, "the nodes after the cluster's upgrade", versions(), []string{"v1.36.5", "v1.36.5", "v1.36.5"})

	id := h.ClusterID(arm.GroupID(s.Subscription, "cli"), "one")
	before := s.Admin(t, id)
	az("aks rotate-certs -g cli -n one --yes")
	if before.ListPods() == nil {
		t.Error("the old kubeconfig works after rotate-certs")
	}
	const second = "22222222-2222-2222-2222-222222222222"
	az("aks update-credentials -g cli -n one --reset-service-principal --client-secret second --service-principal " + second)
	h.Equal(t, "the service principal", s.Get(t, id, h.AKSVersion).Text("properties.servicePrincipalProfile.clientId"), second)

	kube := s.Admin(t, id)
	az("aks stop -g cli -n one")
	if kube.ListPods() == nil {
		t.Error("the stopped cluster answers")
	}
	az("aks start -g cli -n one")
	h.Equal(t, "nodes after the start", len(kube.Nodes(t, "")), 3)
	az("group delete -n cli --yes")
	h.Equal(t, "the group exists", az("group exists -n cli"), "false")
}

func TestKubectlHelmAndKubelogin(t *testing.T) {
	t.Parallel()
	s := shared(t)
	const admins = "44444444-4444-4444-4444-444444444444"
	id := s.Cluster(t, "aadProfile", arm.Doc{"managed": true, "adminGroupObjectIDs": []string{admins}})
	admin := s.Admin(t, id)
	kubeconfig := "--kubeconfig=" + admin.File(t)

	h.Run(t, exec.Command("helm", kubeconfig, "install", "shop", "testdata/chart", "--wait", "--timeout", "2m"))
	h.Contains(t, h.Run(t, exec.Command("kubectl", kubeconfig, "get", "service/shop", "pvc/shop")), "203.0.113.", "Bound")
	h.Contains(t, h.Run(t, exec.Command("kubectl", kubeconfig, "logs", "deployment/shop")), "simulated")
	h.Contains(t, h.RunFailing(t, exec.Command("kubectl", kubeconfig, "exec", "deployment/shop", "--", "true")), "simulated")

	member, _ := s.Principal(t, admins)
	login := member.Command("kubelogin", "get-token", "--login", "spn", "--authority-host", s.Endpoint+"/",
		"--disable-instance-discovery",
		"--server-id", "6dae42f8-4368-4678-94ff-3960e28e3630", "--tenant-id", s.Tenant, "--cache-dir", t.TempDir())
	h.Check(t, admin.WithToken(h.JSON("%s", h.Run(t, login)).Text("status.token")).ListPods())
	user := h.Kube{Kubeconfig: s.Kubeconfig(t, id, "User")}
	h.Contains(t, h.Run(t, member.Command("kubectl", "--kubeconfig", user.File(t), "get", "nodes")), "Ready")
}
