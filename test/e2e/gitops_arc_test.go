package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestGitOpsThroughArc(t *testing.T) {
	t.Parallel()
	g := startGitOps(t)
	// A cluster of its own: another test's agent would take over the engine.
	g.cluster, g.kube = g.ArcCluster(t), shared(t).Admin(t, shared(t).Cluster(t))
	const ns = "over-arc"
	repository := sourcetest.NewRepository(t, files{"a.yaml": configMap(ns, "a", "one"), "b.yaml": configMap(ns, "b", "one")})

	// A configuration that comes before the agent waits for it.
	id := g.id("fluxConfigurations", ns)
	creation := h.Must(g.Send(http.MethodPut, id, fluxVersion, fluxBody(ns, repository.HTTP().URL, "scope", "namespace")))
	h.Equal(t, "before the agent", g.await(t, id, "Pending").Text("provisioningState"), "Creating")
	agent := g.StartAgent(t, g.cluster, g.kube.File(t))
	h.Check(t, g.Wait(t.Context(), creation))
	g.await(t, id, "Compliant")
	h.Equal(t, "through the tunnel", g.value(t, ns, "a"), "one")
	g.await(t, id, "Non-Compliant", repository.Commit(files{"c.yaml": configMap("default", ns, "x")}),
		"system:serviceaccount:over-arc:flux-applier")

	chart := chartOf(".Values.Azure.Identity.PrincipalId")
	chart["values.yaml"] = "Azure: {}\n"
	g.charts.Publish("identity", "1.0.0", chart)
	body := extensionBody("example.identity", "scope.cluster.releaseNamespace", ns)
	body.Set("identity.type", "SystemAssigned")
	extension := g.Put(t, g.id("extensions", "who"), extensionVersion, body)
	h.Equal(t, "the extension's principal", g.value(t, ns, "who"), extension.Text("identity.principalId"))
	h.Equal(t, "its tenant", extension.Text("identity.tenantId"), g.Tenant)

	h.Equal(t, "Flux's Deployments", fluxDeployments(t, g.kube),
		[]string{"fluxconfig-agent:0", "fluxconfig:0", "helm:0", "kustomize:0", "notification:0", "source:0"})

	// The agent needs no server, not even to start.
	g.Kill()
	repository.Commit(files{"a.yaml": configMap(ns, "a", "cut off"), "c.yaml": ""})
	g.awaitValue(t, ns, "a", "cut off")
	h.Check(t, agent.Process.Signal(os.Interrupt))
	edge := t.TempDir()
	h.Check(t, os.WriteFile(filepath.Join(edge, "a.yaml"), []byte(configMap(ns, "local", "at the edge")), 0o600))
	agent = h.Background(t, g.AgentCommand(t, g.cluster, h.Key(), g.kube.File(t), "--source-map", "https://git.edge.example="+edge))
	offline := repository.Commit(files{"edge.yaml": nestedKustomization(ns, "edge", "name: edge", "path: .") + "\n" +
		fluxObject("GitRepository", ns, "edge", "url: 'https://git.edge.example', provider: azure")})
	g.awaitValue(t, ns, "local", "at the edge")
	g.Restart(t)
	g.await(t, id, "Compliant", offline, "local@sha1:")
	g.awaitNotice(t, "Assumed", "Flux/GitRepository/over-arc/edge")

	agent.Kill()
	g.await(t, id, "Unknown", "not connected")
	commit := repository.Commit(files{"a.yaml": configMap(ns, "a", "two"), "b.yaml": "", "edge.yaml": ""})
	removal := h.Must(g.Send(http.MethodDelete, arm.ID(extension.Text("id")), extensionVersion, nil))
	g.StartAgent(t, g.cluster, g.kube.File(t))
	h.Check(t, g.Wait(t.Context(), removal))
	g.await(t, id, "Compliant", commit)
	h.Equal(t, "once back", []string{g.value(t, ns, "a"), g.value(t, ns, "b"), g.value(t, ns, "who")}, []string{"two", absent, absent})

	g.Delete(t, g.cluster, h.ArcVersion)
	h.Equal(t, "after the cluster's resource went", g.value(t, ns, "a"), "two")
}

func TestPrivateLinkAdmitsAgents(t *testing.T) {
	t.Parallel()
	unused := h.Must(net.Listen("tcp", "127.0.0.1:0"))
	private := unused.Addr().String()
	h.Check(t, unused.Close())
	s := h.Start(t, "--private-listen", private)
	cluster, kubeconfig := s.ArcCluster(t), arcTarget(t).File(t)
	scope := scopeID(cluster.GroupID())

	s.Put(t, scope, scopeVersion, scopeBody(cluster, "Enabled"))
	public := s.StartAgent(t, cluster, kubeconfig)
	s.Put(t, scope, scopeVersion, scopeBody(cluster, "Disabled"))
	s.AwaitArc(t, cluster, "connectivityStatus", "Offline")
	public.Await(t, "disables public network access")

	s.Put(t, endpointID(cluster.GroupID(), "endpoint"), h.NetworkVersion, endpointBody(manualLink, scope))
	linked := h.Background(t, s.AgentCommand(t, cluster, h.Key(), kubeconfig, "--endpoint", "https://"+private))
	linked.Await(t, "no approved private endpoint connection")
	decide(t, s.API, scope, "Approved")
	linked.Await(t, "INFO connected")
	s.AwaitArc(t, cluster, "connectivityStatus", "Connected")
	h.Background(t, s.AgentCommand(t, cluster, h.Key(), kubeconfig)).Await(t, "disables public network access")

	decide(t, s.API, scope, "Rejected")
	s.AwaitArc(t, cluster, "connectivityStatus", "Offline")
	s.Delete(t, scope, scopeVersion)
	s.AwaitArc(t, cluster, "connectivityStatus", "Connected")
}
