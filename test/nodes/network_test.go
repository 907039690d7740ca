//go:build nodes && linux

package nodes

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/aksle-dev/aksle/test/harness"
)

func TestPodsReachEachOther(t *testing.T) {
	f := shared(t)
	for _, host := range []string{"web", "web.default.svc.cluster.local", f.web.Status.PodIP + ":8080"} {
		f.awaitApp(t, "200 page of web", "client", "get", "http://"+host)
	}
	f.awaitApp(t, "echo hello", "client", "udp", "web:80")
	f.awaitApp(t, "200 page of web", "web", "get", "http://web.default") // itself, through its Service
	f.awaitFailure(t, "no such host", "client", "get", "http://nothing")
}

// serveOutside answers on the host's network, at all of its addresses, and returns the port.
func serveOutside(t *testing.T) int {
	listener := harness.Must(net.Listen("tcp4", ":0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "page of the outside")
		}))
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestPodsReachTheOutside(t *testing.T) {
	f := shared(t)
	port := serveOutside(t)
	f.awaitApp(t, "200 page of the outside", "client", "get", fmt.Sprintf("http://%s:%d", outsideName, port))

	socket := harness.Must(net.ListenPacket("udp4", outsideAddress+":0"))
	defer socket.Close()
	go func() {
		for _, client, err := socket.ReadFrom(make([]byte, 100)); err == nil; _, client, err = socket.ReadFrom(make([]byte, 100)) {
			_, _ = socket.WriteTo([]byte("datagram of the outside"), client)
		}
	}()
	f.awaitApp(t, "datagram of the outside", "client", "udp", socket.LocalAddr().String())

	// The host's network may use the cluster's ranges too.
	loopback := harness.Must(netlink.LinkByName("lo"))
	for _, unused := range []string{"10.244.200.1", "10.0.200.1"} {
		address := harness.Must(netlink.ParseAddr(unused + "/32"))
		harness.Check(t, netlink.AddrAdd(loopback, address))
		awaitPage(t, "page of the outside", fmt.Sprint(unused, ":", port))
		f.awaitFailure(t, "no route to host", "client", "get", fmt.Sprintf("http://%s:%d", unused, port))
		harness.Check(t, netlink.AddrDel(loopback, address))
	}
}

func TestLoadBalancer(t *testing.T) {
	f := shared(t)
	f.expose(t, "balanced", corev1.ServiceTypeLoadBalancer)
	f.run(t, pod("balanced", ""))
	address := f.balancerAddress(t, "balanced") + ":80"
	awaitPage(t, "page of balanced", address)

	conn, answer := harness.Must(net.Dial("udp", address)), make([]byte, 100)
	defer conn.Close()
	harness.Check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	harness.Must(conn.Write([]byte("host")))
	harness.Equal(t, "datagram", string(answer[:harness.Must(conn.Read(answer))]), "echo host")

	harness.Check(t, f.CoreV1().Services("default").Delete(t.Context(), "balanced", metav1.DeleteOptions{}))
	awaitText(t, "connection refused", func() (string, error) { _, err := fetch(address); return fmt.Sprint(err), nil })

	// A port that the host has taken is explained.
	taken := harness.Must(net.Listen("tcp4", ":80"))
	defer taken.Close()
	f.expose(t, "blocked", corev1.ServiceTypeLoadBalancer)
	awaitText(t, "cannot serve port 80", func() (string, error) {
		events, err := f.CoreV1().Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.name=blocked"})
		return events.String(), err
	})

	// So is one that is added later, and the address is withdrawn: it may be another server's.
	n := f.In(t, "default")
	n.Apply(`{apiVersion: v1, kind: Service, metadata: {name: late}, spec: {type: LoadBalancer, ports: [{port: 81}]}}`)
	f.balancerAddress(t, "late")
	harness.Check(t, n.Patch("v1/services/late", `spec: {ports: [{port: 80}]}`))
	n.Await("v1/services/late", "({.status.loadBalancer.ingress})", "()")
}

func TestNetworkPolicy(t *testing.T) {
	f := shared(t)
	selecting := func(key, value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	}
	// Its DNS rule is as people write it for AKS.
	policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "guarded"}, Spec: networkingv1.NetworkPolicySpec{
		PodSelector: *selecting("app", "guarded"),
		Ingress: []networkingv1.NetworkPolicyIngressRule{{
			From:  []networkingv1.NetworkPolicyPeer{{PodSelector: selecting("app", "client")}},
			Ports: []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(8080))}},
		}},
		Egress: []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{
			{PodSelector: selecting("app", "web")},
			{NamespaceSelector: selecting(corev1.LabelMetadataName, "kube-system"), PodSelector: selecting("k8s-app", "kube-dns")},
		}}},
	}}
	policies := f.NetworkingV1().NetworkPolicies("default")
	harness.Must(policies.Create(t.Context(), policy, metav1.CreateOptions{}))
	f.expose(t, "guarded", corev1.ServiceTypeClusterIP)
	f.run(t, pod("guarded", f.web.Spec.NodeName))
	outside := fmt.Sprintf("http://%s:%d", outsideAddress, serveOutside(t))

	f.awaitApp(t, "page of guarded", "client", "get", "http://guarded")
	f.awaitApp(t, "page of web", "guarded", "get", "http://web")
	f.awaitFailure(t, "Timeout", "web", "get", "http://guarded") // from the same node
	f.awaitFailure(t, "timeout", "client", "udp", "guarded:80")
	f.awaitFailure(t, "Timeout", "guarded", "get", outside)
	f.awaitApp(t, "page of web", "client", "get", "http://web")

	harness.Check(t, policies.Delete(t.Context(), policy.Name, metav1.DeleteOptions{}))
	f.awaitApp(t, "page of guarded", "web", "get", "http://guarded")
	f.awaitApp(t, "page of the outside", "guarded", "get", outside)
}
