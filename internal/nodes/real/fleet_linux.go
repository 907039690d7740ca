package real

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/simulated"
	"github.com/aksle-dev/aksle/internal/pki"
)

// descriptionFile, in a node's folder, lets it come back before anyone asks: a drain that a restart interrupted needs that.
const descriptionFile = "node.json"

var errNoSite = errors.New("the cluster's nodes are not running")

// fleet keeps a site running for as long as its keys are good. So pods run on while the control plane restarts.
type fleet struct {
	provider *Provider
	dir      string

	// Connect, SetNetwork and Stop do not overlap, so they need no lock for these.
	cluster nodes.Cluster
	issued  pki.Pair // as old as the site's certificates

	mu   sync.Mutex
	site *site
}

func (f *fleet) current() *site {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.site
}

func (f *fleet) replace(s *site) (old *site) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, f.site = f.site, s
	return old
}

func (f *fleet) Connect(_ context.Context, cluster nodes.Cluster) error {
	if cluster.CA != f.cluster.CA {
		f.Stop()
	}
	f.cluster = cluster
	return nil
}

func (f *fleet) SetNetwork(ctx context.Context, wanted nodes.Network) (err error) {
	if s := f.current(); s != nil && s.network.Policies == wanted.Policies && !f.issued.Due(time.Now()) {
		return s.gateway.Reserve(wanted.Ranges...)
	}
	if !f.provider.prepared.Load() { // another replica admitted the cluster
		return nodes.StartError{Cause: errors.New("this server was not started with --nodes real")}
	}
	f.Stop()
	if f.issued, err = f.cluster.CA.Issue(pki.Subject{Name: "nobody"}); err != nil {
		return err
	}
	s, err := openSite(ctx, f.provider, f.dir, f.cluster, wanted)
	if err != nil {
		return err
	}
	for _, name := range foldersIn(filepath.Join(f.dir, machinesFolder)) {
		var node nodes.Node
		content, err := os.ReadFile(filepath.Join(s.folderOf(name), descriptionFile))
		if err == nil {
			err = json.Unmarshal(content, &node)
		}
		if err == nil {
			_, err = s.boot(node)
		}
		if err != nil {
			slog.Warn("could not start a node again", "node", name, "cause", err) // Ensure tells whoever needs it
		}
	}
	f.replace(s)
	return nil
}

func isWindows(node nodes.Node) bool { return node.Info.OperatingSystem == string(corev1.Windows) }

func (f *fleet) Ensure(ctx context.Context, wanted []nodes.Node) error {
	s := f.current()
	if s == nil {
		return errNoSite
	}
	described := make([]nodes.Node, len(wanted))
	for i, node := range wanted {
		if isWindows(node) {
			described[i] = simulated.Mark(node)
			continue
		}
		// The kubelet insists on the architecture that it runs on.
		node.Labels = maps.Clone(node.Labels)
		node.Labels[corev1.LabelArchStable], node.Labels["beta.kubernetes.io/arch"] = runtime.GOARCH, runtime.GOARCH
		described[i] = node
	}
	if err := nodes.Register(ctx, s.cluster.Client, described); err != nil {
		return err
	}
	return nodes.Each(ctx, described, func(ctx context.Context, node nodes.Node) error {
		if err := s.remember(node); err != nil {
			return fmt.Errorf("store node %s: %w", node.Name, err)
		}
		booted, err := s.boot(node)
		if err != nil {
			return err
		}
		if isWindows(node) {
			return nodes.AwaitReady(ctx, s.cluster.Client, []nodes.Node{node})
		}
		return s.awaitMachine(ctx, booted)
	})
}

func (s *site) folderOf(node string) string { return filepath.Join(s.dir, machinesFolder, node) }

func (s *site) remember(node nodes.Node) error {
	path := filepath.Join(s.folderOf(node.Name), descriptionFile)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_, err := pki.ReadOrMake(path, func() ([]byte, error) { return json.Marshal(node) })
	return err
}

func (f *fleet) Remove(ctx context.Context, names []string) error {
	s := f.current()
	if s == nil {
		return errNoSite
	}
	// A kubelet that still ran would register again.
	if err := nodes.Each(ctx, names, func(_ context.Context, name string) error {
		if err := s.halt(name); err != nil {
			return err
		}
		return os.RemoveAll(s.folderOf(name))
	}); err != nil {
		return err
	}
	return nodes.Deregister(ctx, s.cluster.Client, names)
}

func (f *fleet) Dial(ctx context.Context, address string) (net.Conn, error) {
	s := f.current()
	if s == nil {
		return nil, errNoSite
	}
	return s.dial(ctx, address)
}

func (f *fleet) PIDs() []int {
	if s := f.current(); s != nil {
		return s.pids()
	}
	return nil
}

func (f *fleet) Stop() {
	if s := f.replace(nil); s != nil {
		s.close()
	}
}
