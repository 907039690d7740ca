package nodes

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/process"
)

// SimulatedLabel is "true" on nodes that run no containers.
const SimulatedLabel = "aksle.dev/simulated"

const simulatedNotice = "This node is simulated by Aksle: its pods are reported as running, but no container runs."

// Simulated provides nodes that exist only as objects, kept alive by kwok in one child process for each cluster.
type Simulated struct {
	kubelet net.Listener
}

// NewSimulated starts the stand-in kubelet that all simulated nodes share. It only says that they are simulated.
func NewSimulated(ctx context.Context) (*Simulated, error) {
	authority, err := pki.NewLoopbackAuthority("simulated-kubelet")
	if err != nil {
		return nil, err
	}
	certificate := &pki.Renewing{Authority: authority, Subject: pki.Subject{Name: "kubelet", Hosts: []string{"127.0.0.1"}}}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", certificate.TLSConfig())
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: http.HandlerFunc(explainSimulation), ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return &Simulated{kubelet: listener}, nil
}

func explainSimulation(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/containerLogs/") {
		_, _ = fmt.Fprintln(w, simulatedNotice, "So there are no logs.")
	} else {
		http.Error(w, simulatedNotice, http.StatusBadRequest)
	}
}

// Open implements Provider.
func (s *Simulated) Open(dir string) Fleet { return &simulatedFleet{provider: s, dir: dir} }

// Destroy implements Provider. Simulated nodes leave nothing outside their folder.
func (*Simulated) Destroy(string) error { return nil }

// Versions implements Provider. A simulated node reports whichever it is given.
func (*Simulated) Versions() []string { return nil }

// CheckNetwork implements Provider. Simulated nodes carry no traffic.
func (*Simulated) CheckNetwork(Network) error { return nil }

type simulatedFleet struct {
	provider *Simulated
	dir      string
	// nodesOnly leaves load balancers and volumes to a fleet of real nodes.
	nodesOnly bool

	mu        sync.Mutex
	client    kubernetes.Interface
	simulator *process.Child
}

// Connect starts the simulator afresh, which is quicker than its informers' backoff.
func (f *simulatedFleet) Connect(_ context.Context, cluster Cluster) error {
	f.Stop()
	content, err := cluster.Kubeconfig(pki.Subject{Name: "aksle:simulator", Groups: []string{"system:masters"}})
	if err != nil {
		return err
	}
	kubeconfig := filepath.Join(f.dir, "run", Simulator+".kubeconfig")
	if err := pki.WriteFile(kubeconfig, content); err != nil {
		return err
	}
	args := []string{kubeconfig}
	if f.nodesOnly {
		args = append(args, nodesOnlyArgument)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.client = cluster.Client
	f.simulator = process.Start(process.Spec{Name: Simulator, Args: args, Log: filepath.Join(f.dir, Simulator+".log")})
	return nil
}

func (*simulatedFleet) SetNetwork(context.Context, Network) error { return nil }

func (f *simulatedFleet) current() (kubernetes.Interface, *process.Child) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.client, f.simulator
}

func (f *simulatedFleet) Ensure(ctx context.Context, nodes []Node) error {
	client, _ := f.current()
	marked := make([]Node, len(nodes))
	for i, node := range nodes {
		marked[i] = markSimulated(node)
	}
	if err := register(ctx, client, marked); err != nil {
		return err
	}
	return awaitReady(ctx, client, marked)
}

func markSimulated(node Node) Node {
	node.Labels = maps.Clone(node.Labels)
	node.Labels[SimulatedLabel] = "true"
	node.Info.ContainerRuntimeVersion = "simulated://kwok"
	return node
}

func (f *simulatedFleet) Remove(ctx context.Context, names []string) error {
	client, _ := f.current()
	return deregister(ctx, client, names)
}

func (f *simulatedFleet) Dial(ctx context.Context, address string) (net.Conn, error) {
	if !strings.HasSuffix(address, ":"+strconv.Itoa(kubeletPort)) {
		return nil, errors.New("nothing listens there: the nodes are simulated by Aksle, and run no containers")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", f.provider.kubelet.Addr().String())
}

func (f *simulatedFleet) PIDs() []int {
	if _, simulator := f.current(); simulator != nil {
		return []int{simulator.PID()}
	}
	return nil
}

func (f *simulatedFleet) Stop() {
	if _, simulator := f.current(); simulator != nil {
		simulator.Stop()
	}
}
