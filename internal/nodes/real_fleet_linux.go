package nodes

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

	"github.com/aksle-dev/aksle/internal/pki"
)

// descriptionFile, in a node's folder, lets it come back before anyone asks: a drain that a restart interrupted needs that.
const descriptionFile = "node.json"

var errNoSite = errors.New("the cluster's nodes are not running")

// realFleet keeps a site running for as long as its keys are good. So pods run on while the control plane restarts.
type realFleet struct {
	provider *Real
	dir      string

	// Connect, SetNetwork and Stop do not overlap, so they need no lock for these.
	cluster Cluster
	issued  pki.Pair // as old as the site's certificates

	mu   sync.Mutex
	site *site
}

func (f *realFleet) current() *site {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.site
}

func (f *realFleet) replace(s *site) (old *site) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, f.site = f.site, s
	return old
}

func (f *realFleet) Connect(_ context.Context, cluster Cluster) error {
	if cluster.CA != f.cluster.CA {
		f.Stop()
	}
	f.cluster = cluster
	return nil
}

func (f *realFleet) SetNetwork(ctx context.Context, wanted Network) (err error) {
	if s := f.current(); s != nil && s.network.Policies == wanted.Policies && !f.issued.Due(time.Now()) {
		return s.gateway.Reserve(wanted.Ranges...)
	}
	if !f.provider.prepared.Load() { // another replica admitted the cluster
		return StartError{errors.New("this server was not started with --nodes real")}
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
		var node Node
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

func isWindows(node Node) bool { return node.Info.OperatingSystem == string(corev1.Windows) }

func (f *realFleet) Ensure(ctx context.Context, nodes []Node) error {
	s := f.current()
	if s == nil {
		return errNoSite
	}
	described := make([]Node, len(nodes))
	for i, node := range nodes {
		if isWindows(node) {
			described[i] = markSimulated(node)
			continue
		}
		// The kubelet insists on the architecture that it runs on.
		node.Labels = maps.Clone(node.Labels)
		node.Labels[corev1.LabelArchStable], node.Labels["beta.kubernetes.io/arch"] = runtime.GOARCH, runtime.GOARCH
		described[i] = node
	}
	if err := register(ctx, s.cluster.Client, described); err != nil {
		return err
	}
	return each(ctx, described, func(ctx context.Context, node Node) error {
		if err := s.remember(node); err != nil {
			return fmt.Errorf("store node %s: %w", node.Name, err)
		}
		booted, err := s.boot(node)
		if err != nil {
			return err
		}
		if isWindows(node) {
			return awaitReady(ctx, s.cluster.Client, []Node{node})
		}
		return s.awaitMachine(ctx, booted)
	})
}

func (s *site) folderOf(node string) string { return filepath.Join(s.dir, machinesFolder, node) }

func (s *site) remember(node Node) error {
	path := filepath.Join(s.folderOf(node.Name), descriptionFile)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	_, err := pki.ReadOrMake(path, func() ([]byte, error) { return json.Marshal(node) })
	return err
}

func (f *realFleet) Remove(ctx context.Context, names []string) error {
	s := f.current()
	if s == nil {
		return errNoSite
	}
	// A kubelet that still ran would register again.
	if err := each(ctx, names, func(_ context.Context, name string) error {
		if err := s.halt(name); err != nil {
			return err
		}
		return os.RemoveAll(s.folderOf(name))
	}); err != nil {
		return err
	}
	return deregister(ctx, s.cluster.Client, names)
}

func (f *realFleet) Dial(ctx context.Context, address string) (net.Conn, error) {
	s := f.current()
	if s == nil {
		return nil, errNoSite
	}
	return s.dial(ctx, address)
}

func (f *realFleet) PIDs() []int {
	if s := f.current(); s != nil {
		return s.pids()
	}
	return nil
}

func (f *realFleet) Stop() {
	if s := f.replace(nil); s != nil {
		s.close()
	}
}
