package policy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func pod(namespace, app, node, address string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
			Ports: []corev1.ContainerPort{{Name: app, Protocol: "TCP", ContainerPort: 8080}},
		}}},
		Status: corev1.PodStatus{PodIP: address},
	}
}

func TestRules(t *testing.T) {
	finished := pod("shop", "web", "there", "10.1.1.9")
	finished.Status.Phase = corev1.PodSucceeded
	cluster := Cluster{
		Pods: []*corev1.Pod{
			pod("shop", "db", "here", "10.1.0.2"), pod("shop", "web", "there", "10.1.1.2"), pod("tools", "web", "there", "10.1.1.3"),
			pod("shop", "web", "here", ""), finished,
		},
		Namespaces: []*corev1.Namespace{
			{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, {ObjectMeta: metav1.ObjectMeta{Name: "tools", Labels: map[string]string{"team": "ops"}}},
		},
	}
	// Each case is a policy in "shop", and what the pod "db" may then have, besides traffic with itself.
	for spec, want := range map[string][]string{
		`{policyTypes: [Ingress]}`: nil,
		`{policyTypes: [Ingress], podSelector: {matchLabels: {app: web}}}`:                        {""},
		`{policyTypes: [Ingress], ingress: [{}]}`:                                                 {"-s 0.0.0.0/0"},
		`{policyTypes: [Ingress], ingress: [{from: [{podSelector: {matchLabels: {app: web}}}]}]}`: {"-s 10.1.1.2/32"},
		`{policyTypes: [Ingress], ingress: [{from: [{namespaceSelector: {matchLabels: {team: ops}}}], ports: [{port: db}, {port: web}]}]}`: {
			"-s 10.1.1.3/32 -p tcp --dport 8080"},
		`{policyTypes: [Ingress], ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: web}}}]}]}`: {
			"-s 10.1.1.2/32", "-s 10.1.1.3/32",
		},
		`{policyTypes: [Egress], egress: [{ports: [{protocol: UDP}, {port: 80, endPort: 90}]}]}`: {
			"-d 0.0.0.0/0 -p tcp --dport 80:90", "-d 0.0.0.0/0 -p udp",
		},
		`{policyTypes: [Egress], egress: [{ports: [{port: web}]}]}`: {
			"-d 10.1.1.2/32 -p tcp --dport 8080", "-d 10.1.1.3/32 -p tcp --dport 8080",
		},
		`{policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.64.0.0/10]}}]}]}`: {
			"-d 10.0.0.0/10", "-d 10.128.0.0/9",
		},
		`{policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: "::/0"}}]}]}`: nil,
	} {
		policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}
		if err := yaml.UnmarshalStrict([]byte(spec), &policy.Spec); err != nil {
			t.Fatal(err)
		}
		cluster.Policies = []*networkingv1.NetworkPolicy{policy}
		var got []string
		rules := cluster.Rules("here")
		for line := range strings.Lines(rules) {
			if words := strings.Fields(line); strings.HasSuffix(line, "RETURN\n") && strings.Count(line, "10.1.0.2 ") == 1 {
				got = append(got, strings.Join(words[4:len(words)-2], " "))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || strings.Count(rules, "-j DROP") != 1 {
			t.Errorf("%s (-want +got):\n%s\n%s", spec, diff, rules)
		}
	}
}
