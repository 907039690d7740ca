package harness

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/arm"
)

// RefusedBy fails the test unless err is the refusal, or the operation's failure, of that rule, and returns it.
func RefusedBy(t testing.TB, err error, rule string) *arm.Error {
	t.Helper()
	failure := arm.AsError(err)
	if failure == nil || failure.Rule != rule {
		t.Fatalf("want a refusal by the rule %s, got: %v", rule, err)
	}
	return failure
}

// Disagreement says how a cluster on which no operation runs differs from what the API reports of it, if it does.
// Kube must come from a kubeconfig that the API has just given out.
func (a API) Disagreement(t testing.TB, id arm.ID, kube Kube) error {
	t.Helper()
	p := a.Get(t, id, AKSVersion).Object("properties")
	version, err := kube.Discovery().ServerVersion()
	switch {
	case p.Is("powerState.code", "Stopped") && err == nil:
		return errors.New("the cluster is said to be stopped, and answers")
	case p.Is("powerState.code", "Stopped"):
		return nil
	case err != nil:
		return fmt.Errorf("the cluster is said to run, but: %w", err)
	case version.GitVersion != "v"+p.Text("currentKubernetesVersion"):
		return fmt.Errorf("the cluster is said to run %s, and runs %s", p.Text("currentKubernetesVersion"), version.GitVersion)
	}
	all, err := kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	left := len(all.Items)
	for _, pool := range p.Objects("agentPoolProfiles") {
		nodes := slices.DeleteFunc(slices.Clone(all.Items), func(n corev1.Node) bool { return n.Labels["agentpool"] != pool.Text("name") })
		machines := a.Get(t, id.Child("agentPools", pool.Text("name"), "machines"), AKSVersion).Objects("value")
		if err := poolDisagreement(pool, machines, nodes); err != nil {
			return fmt.Errorf("the %s pool %s: %w", pool.Text("provisioningState"), pool.Text("name"), err)
		}
		left -= len(nodes)
	}
	if left > 0 {
		return fmt.Errorf("%d nodes belong to no pool", left)
	}
	return nil
}

func poolDisagreement(pool arm.Doc, machines []arm.Doc, nodes []corev1.Node) error {
	count, succeeded := pool.Int("count"), pool.Is("provisioningState", "Succeeded")
	if pool.Is("powerState.code", "Stopped") {
		count = 0
	}
	// A create that did not succeed may have no nodes, and an upgrade keeps its surge nodes, as on Azure.
	excused := !succeeded && count > 0 && (len(nodes) == 0 || len(nodes) > count)
	if len(nodes) != len(machines) || len(nodes) != count && !excused {
		return fmt.Errorf("it should have %d nodes, lists %d machines, and has %d nodes", count, len(machines), len(nodes))
	}
	behind := 0
	for _, node := range nodes {
		if node.Spec.Unschedulable || !slices.ContainsFunc(machines, func(m arm.Doc) bool { return m.Text("name") == node.Name }) {
			return fmt.Errorf("the node %s is cordoned, or is no machine's", node.Name)
		}
		for key, value := range pool.TextMap("nodeLabels") {
			if node.Labels[key] != value {
				return fmt.Errorf("the node %s lacks the label %s=%s", node.Name, key, value)
			}
		}
		if node.Status.NodeInfo.KubeletVersion != "v"+pool.Text("currentOrchestratorVersion") {
			behind++
		}
	}
	if behind > 0 && succeeded {
		return fmt.Errorf("%d nodes do not run %s", behind, pool.Text("currentOrchestratorVersion"))
	}
	return nil
}

// Notices returns the report of what was not checked at or below a scope.
func (a API) Notices(t testing.TB, scope arm.ID) []arm.Doc {
	t.Helper()
	address := a.URL(a.Scope().Child("providers/Aksle.Directory/notices"), "2026-01-01") + "&scope=" + url.QueryEscape(string(scope))
	return Must(a.List(t.Context(), address))
}
