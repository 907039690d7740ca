package harness

import (
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aksle-dev/aksle/internal/agent"
	"github.com/aksle-dev/aksle/internal/arm"
)

// ArcVersion is the api-version that tests use for connected clusters.
const ArcVersion = "2024-01-01"

// AgentKey is an Arc agent's key.
type AgentKey struct {
	*rsa.PrivateKey
	PEM []byte
}

// Key and OtherKey are made once, since that is slow.
var Key, OtherKey = sync.OnceValue(newAgentKey), sync.OnceValue(newAgentKey)

func newAgentKey() AgentKey {
	content := Must(agent.NewKey())
	return AgentKey{Must(agent.ParseKey(content)), content}
}

// Encoded is the public half, as a resource holds it.
func (k AgentKey) Encoded() string { return agent.PublicKey(k.PrivateKey) }

// ArcID names a connected cluster in a group.
func ArcID(group arm.ID, name string) arm.ID {
	return group.Child("providers/Microsoft.Kubernetes/connectedClusters", name)
}

// ArcBody is the smallest connected cluster, with Key, and with settings as Apply takes them below properties.
func ArcBody(settings ...any) arm.Doc {
	body := JSON(`{"location": "westeurope", "identity": {"type": "SystemAssigned"}, "properties": {"agentPublicKeyCertificate": %q}}`,
		Key().Encoded())
	Apply(body.Object("properties"), settings...)
	return body
}

// ArcCluster registers a connected cluster in a group of its own, which goes when the test ends.
func (s *Server) ArcCluster(t testing.TB, settings ...any) arm.ID {
	t.Helper()
	id := ArcID(s.Group(t), "edge")
	s.Put(t, id, ArcVersion, ArcBody(settings...))
	return id
}

// AwaitArc waits until a connected cluster's properties have the values, each after its path, and returns them all.
func (a API) AwaitArc(t testing.TB, id arm.ID, want ...any) (properties arm.Doc) {
	t.Helper()
	Eventually(t, func() error {
		properties = a.Get(t, id, ArcVersion).Object("properties")
		for i := 0; i < len(want); i += 2 {
			if got := properties.Get(want[i].(string)); !arm.Equal(got, arm.Value(want[i+1])) {
				return fmt.Errorf("%s is %v, not %v", want[i], got, want[i+1])
			}
		}
		return nil
	})
	return properties
}

// AgentCommand prepares `aksle agent`, whose environment holds none of Aksle's secrets. Later flags win.
func (a API) AgentCommand(t testing.TB, id arm.ID, key AgentKey, kubeconfig string, flags ...string) *exec.Cmd {
	t.Helper()
	keyFile := filepath.Join(t.TempDir(), "agent.key")
	Check(t, os.WriteFile(keyFile, key.PEM, 0o600))
	args := []string{
		"agent", "--endpoint", a.Endpoint, "--ca", a.CA, "--cluster-id", string(id), "--key", keyFile, "--kubeconfig", kubeconfig,
	}
	return exec.Command(binary, append(args, flags...)...)
}

// StartAgent runs an agent with Key, and waits until its cluster is connected.
func (a API) StartAgent(t testing.TB, id arm.ID, kubeconfig string, flags ...string) *Running {
	t.Helper()
	running := Background(t, a.AgentCommand(t, id, Key(), kubeconfig, flags...))
	running.Await(t, "INFO connected")
	a.AwaitArc(t, id, "connectivityStatus", "Connected")
	return running
}

// ArcKubeconfig fetches a connected cluster's credential for "Token" or "AAD".
func (a API) ArcKubeconfig(t testing.TB, id arm.ID, method string) []byte {
	t.Helper()
	answer := a.Post(t, id.Child("listClusterUserCredential"), ArcVersion, arm.Doc{"authenticationMethod": method, "clientProxy": false})
	return Must(base64.StdEncoding.DecodeString(answer.Objects("kubeconfigs")[0].Text("value")))
}

// ThroughArc is a client of a connected cluster that sends a token of that cluster's.
func (a API) ThroughArc(t testing.TB, id arm.ID, token string) Kube {
	t.Helper()
	return NewKube(t, a.ArcKubeconfig(t, id, "Token")).WithToken(token)
}

// Grant binds a cluster role to a "User" or "Group" of a cluster.
func (k Kube) Grant(t testing.TB, role, kind, name string) {
	t.Helper()
	_, err := k.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "granted-"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: kind, Name: name}},
	}, metav1.CreateOptions{})
	Check(t, err)
}

// AccountToken makes a service account with the cluster roles, and returns a token of its.
func (k Kube) AccountToken(t testing.TB, roles ...string) string {
	t.Helper()
	accounts := k.CoreV1().ServiceAccounts("default")
	account := Must(accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "caller-"}},
		metav1.CreateOptions{}))
	for _, role := range roles {
		k.Grant(t, role, "User", "system:serviceaccount:default:"+account.Name)
	}
	return Must(accounts.CreateToken(t.Context(), account.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
}
