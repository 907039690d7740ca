//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/pki"
	h "github.com/aksle-dev/aksle/test/harness"
)

// host is a network namespace on the test's bridge, and the one program that runs in it.
type host struct {
	name, address string
	args, env     []string
	*h.Running
}

func newHost(name, address string) *host {
	must("ip netns add %s", name)
	must("ip link add %s master bridge up type veth peer name eth0 netns %[1]s", name)
	must("ip -n %s address add %s/24 dev eth0", name, address)
	must("ip -n %s link set eth0 up", name)
	must("ip -n %s link set lo up", name)
	return &host{name: name, address: address}
}

func (o *host) start(t *testing.T) {
	command := exec.Command("ip", append([]string{"netns", "exec", o.name}, o.args...)...)
	command.Env = append(os.Environ(), o.env...)
	o.Running = h.Background(t, command)
}

type replica struct {
	*host
	h.API
	dir string
}

// dial reaches this replica whichever name is asked for, as a load balancer might.
func (r *replica) dial(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	return (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, network, net.JoinHostPort(r.address, port))
}

// kube uses a kubeconfig through this replica's front port.
func (r *replica) kube(cluster h.Kube) h.Kube {
	config := rest.CopyConfig(cluster.Config)
	config.Dial, config.Timeout = r.dial, 5*time.Second
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	return h.Kube{Interface: kubernetes.NewForConfigOrDie(config)}
}

func (r *replica) components(t *testing.T) []h.Process { return (&h.Server{Dir: r.dir}).Components(t) }

// site is the whole installation.
type site struct {
	members  []*host
	replicas []*replica
	etcd     *clientv3.Client
}

func newSite(t *testing.T) *site {
	must("ip link add bridge up type bridge")
	must("ip address add 10.99.0.1/24 dev bridge")
	s, dir := &site{}, t.TempDir()
	flags := h.WriteEtcdFiles(t, dir, "10.99.0.10", "10.99.0.11", "10.99.0.12")
	var endpoints []string
	for i := range 3 {
		member := newHost(fmt.Sprint("etcd", i), fmt.Sprint("10.99.0.1", i))
		member.args, member.env = []string{h.Must(os.Executable()), dir, member.name,
			member.address}, []string{"CHAOS_ETCD=1", "no_proxy=*", "NO_PROXY=*"}
		member.start(t)
		s.members, endpoints = append(s.members, member), append(endpoints, "https://"+member.address+":2379")
	}
	authority := h.Must(pki.ReadPair(filepath.Join(dir, "ca.pem"), filepath.Join(dir, "ca.key")))
	root := &pki.Renewing{Authority: authority, Subject: pki.Subject{Name: "root"}}
	s.etcd = h.Must(clientv3.New(clientv3.Config{
		Endpoints: endpoints, TLS: root.TLSConfig(), Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithNoProxy()},
	}))

	public, certificate := h.Must(pki.NewAuthority("team")), filepath.Join(dir, "public.pem")
	pair := h.Must(public.Issue(pki.Subject{Name: "aksle", Hosts: []string{"aksle.test"}}))
	h.Check(t, os.WriteFile(certificate, []byte(pair.Cert+public.Cert+pair.Key), 0o600))
	for i := range 3 {
		r := &replica{host: newHost(fmt.Sprint("replica", i), fmt.Sprint("10.99.0.2", i)), dir: filepath.Join(dir, fmt.Sprint("replica", i))}
		r.env = []string{"no_proxy=*", "NO_PROXY=*"}
		r.args = append([]string{
			h.Binary(), "serve", "--data-dir", r.dir, "--listen", r.address + ":7443", "--spares", "0", "--memory", "4GiB",
			"--etcd-endpoints", strings.Join(endpoints, ","),
			"--public-url", "https://aksle.test:7443", "--tls-cert", certificate, "--tls-key", certificate,
		}, flags...)
		r.start(t)
		r.Await(t, "is ready at")
		r.API = h.Connect(t, h.Must(client.FromDataDir(r.dir)))
		transport := r.Plain.Transport.(*http.Transport)
		transport.Proxy, transport.DialContext, transport.ForceAttemptHTTP2 = nil, r.dial, false
		r.Plain.Timeout = 3 * time.Second
		s.replicas = append(s.replicas, r)
	}
	return s
}

// leader returns the member that leads etcd.
func (s *site) leader(t *testing.T) (leader *host) {
	h.Eventually(t, func() error {
		for i, endpoint := range s.etcd.Endpoints() {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			status, err := s.etcd.Status(ctx, endpoint)
			if cancel(); err == nil && status.Leader == status.Header.MemberId {
				leader = s.members[i]
				return nil
			}
		}
		return fmt.Errorf("etcd has no leader")
	})
	return leader
}

// holder returns the replica that runs a control plane.
func (s *site) holder(t *testing.T, plane string) (holder *replica) {
	h.Eventually(t, func() error {
		var running []*replica
		for _, r := range s.replicas {
			if strings.Contains(fmt.Sprint(r.components(t)), plane) {
				running = append(running, r)
			}
		}
		if len(running) != 1 {
			return fmt.Errorf("%d replicas run %s", len(running), plane)
		}
		holder = running[0]
		return nil
	})
	return holder
}

// awaitHealthy waits until all members and replicas answer, so that one fault does not hide the next.
func (s *site) awaitHealthy(t *testing.T) {
	for _, endpoint := range s.etcd.Endpoints() {
		h.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			_, err := s.etcd.Status(ctx, endpoint)
			return err
		})
	}
	for _, r := range s.replicas {
		h.Eventually(t, func() error {
			response, err := r.Plain.Get(r.Endpoint + "/readyz")
			if err == nil {
				if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
					err = fmt.Errorf("%s is not ready", r.name)
				}
			}
			return err
		})
	}
}
