package store

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"

	"github.com/aksle-dev/aksle/internal/pki"
)

const embeddedQuota = 8 << 30

// embedded is etcd inside this process. Its authority is new at each start, as are all its clients.
type embedded struct {
	dir       string
	authority pki.Pair
	server    *embed.Etcd
}

// Embed starts etcd in this process, on loopback, with its files in dir. Key encrypts the state.
func Embed(ctx context.Context, dir string, key []byte) (*Store, error) {
	e := &embedded{dir: dir}
	config, err := e.configure()
	if err == nil {
		e.server, err = embed.StartEtcd(config)
	}
	if err != nil {
		return nil, fmt.Errorf("start etcd in %s: %w", dir, err)
	}
	select {
	case <-e.server.Server.ReadyNotify():
	case err = <-e.server.Err():
	case <-ctx.Done():
		err = ctx.Err()
	}
	var s *Store
	if err == nil {
		access := Access{Endpoints: []string{config.ListenClientUrls[0].String()}, Authority: e.authority, ServerCA: e.authority.Cert}
		s, err = Connect(ctx, access, key)
	}
	if err != nil {
		e.server.Close()
		return nil, err
	}
	s.embedded = e
	return s, nil
}

func (e *embedded) configure() (*embed.Config, error) {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return nil, err
	}
	var err error
	if e.authority, err = pki.NewLoopbackAuthority("aksle-etcd"); err != nil {
		return nil, err
	}
	trusted := filepath.Join(e.dir, "ca.pem")
	if err := pki.WriteFile(trusted, []byte(e.authority.Cert)); err != nil {
		return nil, err
	}
	// etcd does not say which of its listeners got which port, so the port is chosen here.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer free.Close()

	config := embed.NewConfig()
	config.Dir = filepath.Join(e.dir, "data")
	config.ListenPeerUrls = nil
	config.ListenClientUrls = []url.URL{{Scheme: "https", Host: free.Addr().String()}}
	config.AdvertiseClientUrls = config.ListenClientUrls
	// With HTTP on a listener of its own, gRPC is served natively, which is much faster.
	config.ListenClientHttpUrls = []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}
	config.EnableGRPCGateway = false
	config.ClientTLSInfo = transport.TLSInfo{
		CertFile: e.servingFile(), KeyFile: e.servingFile(), TrustedCAFile: trusted, ClientCertAuth: true,
	}
	config.TickMs, config.ElectionMs = 20, 100
	config.WatchProgressNotifyInterval = 5 * time.Second
	config.MaxRequestBytes = maxRequestBytes
	config.MaxTxnOps = 4096
	config.QuotaBackendBytes = embeddedQuota
	config.LogLevel = "error"
	config.LogOutputs = []string{filepath.Join(e.dir, "etcd.log")}
	return config, e.renewCertificate()
}

func (e *embedded) servingFile() string { return filepath.Join(e.dir, "serving.pem") }

// renewCertificate takes effect at once: etcd reads the file at each handshake.
func (e *embedded) renewCertificate() error {
	pair, err := e.authority.Issue(pki.Subject{Name: "etcd", Hosts: []string{"127.0.0.1"}})
	if err != nil {
		return err
	}
	return pki.WriteFile(e.servingFile(), pair.PEM())
}
