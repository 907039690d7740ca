package harness

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/aksle-dev/aksle/internal/arm"
)

// ClusterID names a cluster in a group.
func ClusterID(group arm.ID, name string) arm.ID {
	return group.Child("providers/Microsoft.ContainerService/managedClusters", name)
}

// ClusterBody is the smallest cluster, with one node in the pool "system". Each setting is a path below
// properties, followed by its value; paths that begin with "pool." are that pool's.
func ClusterBody(settings ...any) arm.Doc {
	body := JSON(`{"location": "westeurope", "identity": {"type": "SystemAssigned"}, "properties": {"dnsPrefix": "test",
		"pool": {"name": "system", "mode": "System", "count": 1, "vmSize": "Standard_D2s_v3"}}}`)
	p := body.Object("properties")
	Apply(p, settings...)
	p.Default("agentPoolProfiles", []any{p["pool"]})
	p.Delete("pool")
	return body
}

// PoolBody is a User pool of one node, with settings as ClusterBody takes them.
func PoolBody(settings ...any) arm.Doc {
	body := JSON(`{"properties": {"mode": "User", "count": 1, "vmSize": "Standard_D2s_v3"}}`)
	Apply(body.Object("properties"), settings...)
	return body
}

// Apply sets paths, each followed by its value, in a document. Nil removes one.
func Apply(doc arm.Doc, settings ...any) {
	for i := 0; i < len(settings); i += 2 {
		if path := settings[i].(string); settings[i+1] == nil {
			doc.Delete(path)
		} else {
			doc.Set(path, settings[i+1])
		}
	}
}

// Cluster creates a cluster in a group of its own, which goes when the test ends.
func (s *Server) Cluster(t testing.TB, settings ...any) arm.ID {
	t.Helper()
	id := ClusterID(s.Group(t), "cluster")
	s.Put(t, id, AKSVersion, ClusterBody(settings...))
	return id
}

// Kubeconfig fetches a cluster's credential for "Admin", "User" or "MonitoringUser".
func (a API) Kubeconfig(t testing.TB, cluster arm.ID, role string) []byte {
	t.Helper()
	answer := a.Post(t, cluster.Child("listCluster"+role+"Credential"), AKSVersion, nil)
	return Must(base64.StdEncoding.DecodeString(answer.Objects("kubeconfigs")[0].Text("value")))
}

// Kube is a client of a cluster.
type Kube struct {
	kubernetes.Interface
	Config     *rest.Config
	Kubeconfig []byte
}

// Admin connects to a cluster as its administrator.
func (a API) Admin(t testing.TB, cluster arm.ID) Kube {
	t.Helper()
	return NewKube(t, a.Kubeconfig(t, cluster, "Admin"))
}

// NewKube connects with a kubeconfig.
func NewKube(t testing.TB, kubeconfig []byte) Kube {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	Check(t, err)
	config.QPS = -1
	return Kube{kubernetes.NewForConfigOrDie(config), config, kubeconfig}
}

// WithToken is the same cluster, with nothing but a bearer token.
func (k Kube) WithToken(token string) Kube {
	config := rest.AnonymousClientConfig(k.Config)
	config.BearerToken = token
	return Kube{Interface: kubernetes.NewForConfigOrDie(config), Config: config}
}

// File writes the kubeconfig for another program.
func (k Kube) File(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Check(t, os.WriteFile(path, k.Kubeconfig, 0o600))
	return path
}

// ListPods tries to read the default namespace's pods, and returns only whether that worked.
func (k Kube) ListPods() error {
	_, err := k.CoreV1().Pods("default").List(context.Background(), metav1.ListOptions{})
	return err
}

// Nodes lists the nodes of a pool, or of all pools for "".
func (k Kube) Nodes(t testing.TB, pool string) []corev1.Node {
	t.Helper()
	selector := "agentpool"
	if pool != "" {
		selector += "=" + pool
	}
	list, err := k.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	Check(t, err)
	return list.Items
}

// Deployment describes pods that ask for some CPU, labelled app=name.
func Deployment(name string, replicas int32, cpu string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "app", Image: "app.example/app:1",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}}}},
	}}
}

// Deploy creates a Deployment in the default namespace, and waits until it has rolled out.
func (k Kube) Deploy(t testing.TB, deployment *appsv1.Deployment) {
	t.Helper()
	_, err := k.AppsV1().Deployments("default").Create(t.Context(), deployment, metav1.CreateOptions{})
	Check(t, err)
	k.AwaitRollout(t, deployment.Name)
}

// AwaitRollout waits until all replicas of a Deployment in the default namespace are available.
func (k Kube) AwaitRollout(t testing.TB, name string) {
	t.Helper()
	Eventually(t, func() error {
		d, err := k.AppsV1().Deployments("default").Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && (d.Status.ObservedGeneration < d.Generation || d.Status.AvailableReplicas != *d.Spec.Replicas) {
			err = fmt.Errorf("%s has %d of %d replicas", name, d.Status.AvailableReplicas, *d.Spec.Replicas)
		}
		return err
	})
}

// SSHKey returns a fresh public key in OpenSSH's form.
func SSHKey() string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(Must(ssh.NewPublicKey(Must(rsa.GenerateKey(rand.Reader, 2048)).Public())))))
}
