package e2e

import (
	"net"
	"net/http"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	h "github.com/aksle-dev/aksle/test/harness"
)

func TestGitOpsThroughArc(t *testing.T) {
	t.Parallel()
	g := startGitOps(t)
	g.cluster, g.kube = g.ArcCluster(t), arcTarget(t)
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

	agent.Kill()
	g.await(t, id, "Unknown", "not connected")
	commit := repository.Commit(files{"a.yaml": configMap(ns, "a", "two"), "b.yaml": "", "c.yaml": ""})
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
