package clusterdns

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	discoverylisters "k8s.io/client-go/listers/discovery/v1"
	"k8s.io/client-go/tools/cache"
)

func newServer(t *testing.T) *Server {
	byNamespace := func() cache.Indexer {
		return cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	}
	services, endpoints := byNamespace(), byNamespace()
	add := func(name string, spec corev1.ServiceSpec) error {
		return services.Add(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: spec})
	}
	alias := func(name, target string) error {
		return add(name, corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: target})
	}
	if err := errors.Join(
		add("web", corev1.ServiceSpec{ClusterIP: "10.0.0.5", Ports: []corev1.ServicePort{{Name: "http", Protocol: "TCP", Port: 80}}}),
		add("db", corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}),
		alias("out", "far.example"), alias("in", "web.shop.svc.cluster.local"), alias("loop", "loop.shop.svc.cluster.local"),
		endpoints.Add(&discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Namespace: "shop", Name: "db-1", Labels: map[string]string{discoveryv1.LabelServiceName: "db"}},
			AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Name: new("sql"), Port: new(int32(5432))}},
			Endpoints: []discoveryv1.Endpoint{
				{Addresses: []string{"10.244.0.2"}, Hostname: new("db-0")},
				{Addresses: []string{"10.244.0.3"}},
				{Addresses: []string{"10.244.0.4"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}},
			},
		}),
	); err != nil {
		t.Fatal(err)
	}
	return &Server{
		Services: corelisters.NewServiceLister(services), Slices: discoverylisters.NewEndpointSliceLister(endpoints),
		Forward: func(request *dns.Msg) *dns.Msg {
			if request.Question[0].Name != "far.example." {
				return nil
			}
			reply := new(dns.Msg).SetReply(request)
			reply.Answer = addressRecord("far.example.", "198.51.100.1")
			return reply
		},
	}
}

func TestAnswers(t *testing.T) {
	const in = ".shop.svc.cluster.local."
	server := newServer(t)
	for question, want := range map[string]string{
		"A web" + in:                           "NOERROR 10.0.0.5",
		"A WEB.Shop.SVC.cluster.LOCAL.":        "NOERROR 10.0.0.5",
		"AAAA web" + in:                        "NOERROR",
		"A nothing" + in:                       "NXDOMAIN",
		"A web.shop" + in:                      "NXDOMAIN",
		"A far.example.cluster.local.":         "NXDOMAIN",
		"A cluster.local.":                     "NOERROR",
		"A db" + in:                            "NOERROR 10.244.0.2 10.244.0.3",
		"A db-0.db" + in:                       "NOERROR 10.244.0.2",
		"SRV _http._tcp.web" + in:              "NOERROR 0 100 80 web" + in,
		"SRV _sql._tcp.db" + in:                "NOERROR 0 100 5432 db-0.db" + in + " 0 100 5432 10-244-0-3.db" + in,
		"A 10-244-0-9.shop.pod.cluster.local.": "NOERROR 10.244.0.9",
		"PTR 5.0.0.10.in-addr.arpa.":           "NOERROR web" + in,
		"PTR 2.0.244.10.in-addr.arpa.":         "NOERROR db-0.db" + in,
		"A out" + in:                           "NOERROR far.example. 198.51.100.1",
		"A in" + in:                            "NOERROR web" + in + " 10.0.0.5",
		"A loop" + in:                          "SERVFAIL",
		"A far.example.":                       "NOERROR 198.51.100.1",
		"A unanswered.example.":                "SERVFAIL",
		"NS .":                                 "SERVFAIL",
	} {
		kind, name, _ := strings.Cut(question, " ")
		request := new(dns.Msg).SetQuestion(name, dns.StringToType[kind])
		reply := server.answer(request)
		got := []string{dns.RcodeToString[reply.Rcode]}
		for _, record := range reply.Answer {
			got = append(got, strings.TrimPrefix(record.String(), record.Header().String()))
		}
		if strings.Join(got, " ") != want || reply.Id != request.Id || !slices.Equal(reply.Question, request.Question) {
			t.Errorf("%s: want %s, got\n%s", question, want, reply)
		}
	}
}
