//go:build nodes && linux

package nodes

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/test/harness"
)

func TestPodCallsTheAPIServer(t *testing.T) {
	f := shared(t)
	f.awaitApp(t, `200 {"kind":"APIVersions"`, "client", "api", "/api")
	f.awaitApp(t, `system:serviceaccount:default:default\" cannot list`, "client", "api", "https://kubernetes.default.svc/api/v1/secrets")
}

func TestLogsExecAndPortForward(t *testing.T) {
	f := shared(t)
	t.Run("directly", func(t *testing.T) { testStreams(t, f.cluster) })
	t.Run("through Arc", func(t *testing.T) {
		id := f.server.ArcCluster(t)
		f.server.StartAgent(t, id, f.File(t))
		testStreams(t, cluster{Kube: f.server.ThroughArc(t, id, f.AccountToken(t, "cluster-admin"))})
	})
}

func testStreams(t *testing.T, f cluster) {
	f.awaitApp(t, "page of web", "client", "get", "http://web.default")
	awaitText(t, "serving on web", func() (string, error) {
		logs, err := f.CoreV1().Pods("default").GetLogs("web", &corev1.PodLogOptions{}).DoRaw(t.Context())
		return string(logs), err
	})

	transport, upgrader, err := spdy.RoundTripperFor(f.Config)
	harness.Check(t, err)
	address := f.CoreV1().RESTClient().Post().Namespace("default").Resource("pods").Name("web").SubResource("portforward").URL()
	ready, failed := make(chan struct{}), make(chan error, 1)
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, address)
	forwarder := harness.Must(portforward.NewOnAddresses(
		dialer, []string{"127.0.0.1"}, []string{":8080"}, t.Context().Done(), ready, io.Discard, io.Discard,
	))
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
		awaitPage(t, "page of web", fmt.Sprint("127.0.0.1:", harness.Must(forwarder.GetPorts())[0].Local))
	case err := <-failed:
		t.Fatal(err)
	}
}

func TestWebhookInAPod(t *testing.T) {
	f := shared(t)
	server := pod("webhook", "")
	certificate := harness.Must(outsideAuthority.Issue(pki.Subject{Name: "webhook", Hosts: []string{"webhook.default.svc"}}))
	server.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "CERTIFICATE", Value: string(certificate.PEM())}}
	f.expose(t, "webhook", corev1.ServiceTypeClusterIP)
	f.run(t, server)
	checked := map[string]string{"checked": "true"}
	harness.Must(f.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "webhook"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "webhook.app.example", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ObjectSelector: &metav1.LabelSelector{MatchLabels: checked},
			ClientConfig: admissionv1.WebhookClientConfig{
				CABundle: []byte(outsideAuthority.Cert),
				Service:  &admissionv1.ServiceReference{Namespace: "default", Name: "webhook", Path: new("/admit")},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
		}},
	}, metav1.CreateOptions{}))
	try := func(name string) error {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: checked}}
		_, err := f.CoreV1().ConfigMaps("default").Create(t.Context(), object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	awaitText(t, "a pod said no", func() (string, error) { return fmt.Sprint(try("unwanted")), nil })
	harness.Check(t, try("wanted"))
}

func TestKubeletIsOnlyItsOwnNode(t *testing.T) {
	f := shared(t)
	own, other := f.nodes[0], f.nodes[1]
	f.awaitApp(t, "401 Unauthorized", "client", "api", "https://"+own.Status.Addresses[0].Address+":10250/pods")

	reader := pod("reader", own.Name)
	mount(reader, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/etc/kubernetes"}})
	f.run(t, reader)
	credentials := []byte(harness.Must(f.app("reader", "read", "/data/kubelet.pem")))
	config := rest.AnonymousClientConfig(f.Config)
	config.CertData, config.KeyData = credentials, credentials
	kubelet := kubernetes.NewForConfigOrDie(config)

	self := harness.Must(kubelet.AuthenticationV1().SelfSubjectReviews().
		Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}))
	harness.Equal(t, "user", self.Status.UserInfo.Username, "system:node:"+own.Name)
	annotate := func(node string) error {
		_, err := kubelet.CoreV1().Nodes().Patch(
			t.Context(), node, types.MergePatchType, []byte(`{"metadata": {"annotations": {"seen": "yes"}}}`), metav1.PatchOptions{},
		)
		return err
	}
	harness.Check(t, annotate(own.Name))
	harness.Contains(t, fmt.Sprint(annotate(other.Name)), "forbidden")
	_, err := kubelet.CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	harness.Contains(t, fmt.Sprint(err), "forbidden")
}
