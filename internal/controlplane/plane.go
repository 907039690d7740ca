package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/process"
	"github.com/aksle-dev/aksle/internal/store"
)

const (
	startTimeout = 3 * time.Minute
	pollInterval = 10 * time.Millisecond
)

// StartError is a component's own reason for not starting.
type StartError struct{ error }

// Plane is one control plane. Apply and Close must not run at the same time as each other.
type Plane struct {
	dir        string
	openTenant func(context.Context) (store.Tenant, error)
	callbacks  *callbackServer
	simulation string
	// The API server inherits this socket. So its address outlasts restarts, and early callers wait instead of failing.
	socket  *os.File
	address string

	config Config
	// announced says that Apply has reported the latest start.
	announced bool
	admin     pki.Pair // as old as the components' certificates

	mu     sync.Mutex
	child  *process.Child
	rest   *rest.Config
	client kubernetes.Interface
}

// Open prepares a control plane whose files live in dir. Nothing runs until Apply. Simulation is for the simulator.
func Open(dir string, openTenant func(context.Context) (store.Tenant, error), callbacks Callbacks, simulation string) (*Plane, error) {
	// A server that was killed has left its files.
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, runFolder)), os.MkdirAll(filepath.Join(dir, runFolder), 0o700)); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	p := &Plane{dir: dir, openTenant: openTenant, simulation: simulation, address: listener.Addr().String()}
	if p.socket, err = listener.File(); err != nil {
		return nil, err
	}
	if p.callbacks, err = serveCallbacks(callbacks); err != nil {
		_ = p.socket.Close()
		return nil, err
	}
	return p, nil
}

// Apply makes the control plane run as config says, and returns once its API server is ready.
// It reports whether that took a start.
func (p *Plane) Apply(ctx context.Context, config Config) (started bool, err error) {
	switch {
	case p.running() == nil || !p.config.CanBecome(config.Boot) || p.admin.Due(time.Now()):
		p.stop()
		p.config = config
		if err := p.startComponents(ctx); err != nil {
			return false, err
		}
	case config.LocalAccounts != p.config.LocalAccounts || !slices.Equal(config.Hosts, p.config.Hosts) ||
		config.WorkloadIdentity != p.config.WorkloadIdentity || config.ServiceCIDRs != p.config.ServiceCIDRs:
		if err := p.reload(ctx, config); err != nil {
			return false, err
		}
	}
	if p.announced {
		return false, nil
	}
	if err := p.Await(ctx, "the API server to be ready", p.ready); err != nil {
		return false, err
	}
	p.announced = true
	return true, nil
}

func (p *Plane) reload(ctx context.Context, config Config) error {
	before := p.config
	p.config = config
	err := p.writeReloadedFiles()
	if err == nil && config.ServiceCIDRs != before.ServiceCIDRs {
		err = p.Await(ctx, "the Services to move", func(ctx context.Context) (bool, error) {
			return p.Client().Discovery().RESTClient().Post().AbsPath(ServiceRangesPath).Do(ctx).Error() == nil, nil
		})
	}
	if err != nil {
		p.config = before
	}
	return err
}

func (p *Plane) startComponents(ctx context.Context) error {
	tenant, err := p.openTenant(ctx)
	if err != nil {
		return err
	}
	if err := p.writeFiles(tenant); err != nil {
		return fmt.Errorf("write the control plane's files: %w", err)
	}
	if p.admin, err = p.config.Keys.CA.Issue(pki.Subject{Name: ServiceUser, Groups: []string{"system:masters"}}); err != nil {
		return err
	}
	config := &rest.Config{
		Host: "https://" + p.address, QPS: -1, UserAgent: "aksle", WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{
			CAData: []byte(p.config.Keys.CA.Cert), CertData: []byte(p.admin.Cert), KeyData: []byte(p.admin.Key),
		},
	}
	typed := rest.CopyConfig(config)
	typed.ContentType = runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(typed)
	if err != nil {
		return err
	}
	child := process.Start(process.Spec{
		Name: Process, Args: p.args(tenant), Files: []*os.File{p.socket},
		Env: []string{VersionVariable + "=" + p.config.Version, folderVariable + "=" + p.dir, SimulationVariable + "=" + p.simulation},
		Log: Folder(p.dir).Log(APIServer), Stdout: notice.From(p.callbacks.Notify),
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rest, p.client, p.child, p.announced = config, client, child, false
	return nil
}

// ready does not wait for the API server's own lease. That is its first write, which waits for admission as any other will.
func (p *Plane) ready(ctx context.Context) (bool, error) {
	return p.Client().Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).
		Param("exclude", "poststarthook/start-kube-apiserver-identity-lease-controller").Do(ctx).Error() == nil, nil
}

// Await polls until done. If a component exits meanwhile, or takes too long, it returns a StartError.
func (p *Plane) Await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, StartError{fmt.Errorf("waited %s for %s", startTimeout, what)})
	defer cancel()
	go wait.UntilWithContext(ctx, func(context.Context) {
		if child := p.running(); child != nil {
			if err := child.Failure(); err != nil {
				fail(StartError{err})
			}
		}
	}, 2*pollInterval)
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, done)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (p *Plane) running() *process.Child {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.child
}

// PID is that of the Process, or 0 while there is none.
func (p *Plane) PID() int {
	if child := p.running(); child != nil {
		return child.PID()
	}
	return 0
}

// Logs returns the logs of the control plane whose files live in dir, by component. It need not be running.
func Logs(dir string) (map[string]string, error) {
	return process.ReadLogs(dir, APIServer, ControllerManager, Scheduler)
}

// Address is the API server's own, on loopback.
func (p *Plane) Address() string { return p.address }

// Client has full rights. A restart may replace it.
func (p *Plane) Client() kubernetes.Interface {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.client
}

// RESTConfig returns a configuration with full rights.
func (p *Plane) RESTConfig() *rest.Config {
	p.mu.Lock()
	defer p.mu.Unlock()
	return rest.CopyConfig(p.rest)
}

func (p *Plane) stop() {
	if child := p.running(); child != nil {
		child.Stop()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.child = nil
}

// Close stops the components and removes their keys from disk. Their logs stay.
func (p *Plane) Close() {
	p.stop()
	p.callbacks.close()
	_ = p.socket.Close()
	_ = os.RemoveAll(filepath.Join(p.dir, runFolder))
}
