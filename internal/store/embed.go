package store

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/sys/unix"

	"github.com/aksle-dev/aksle/internal/pki"
)

const (
	embeddedQuota = 8 << 30
	// etcd reads all of its log files as it starts, so they are kept few and small.
	logFileBytes, entriesPerSnapshot = 8_000_000, 2000
)

func init() { wal.SegmentSizeBytes = logFileBytes }

// embedded is etcd inside this process. Its authority is new at each start, as are all its clients.
type embedded struct {
	dir       string
	authority pki.Pair
	server    *embed.Etcd
}

// Embed starts etcd in this process, on loopback, with its files in dir. Key encrypts the state.
func Embed(ctx context.Context, dir string, key []byte) (*Store, error) {
	e := &embedded{dir: dir}
	var config *embed.Config
	err := e.checkDisk()
	if err == nil {
		config, err = e.configure()
	}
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
	config.SnapshotCount, config.MaxWalFiles = entriesPerSnapshot, 1 // those since the last snapshot stay in any case
	config.SnapshotCatchUpEntries = 100                              // they are for followers, and it has none
	config.WatchProgressNotifyInterval = 5 * time.Second
	config.MaxRequestBytes = maxRequestBytes
	config.MaxTxnOps = 4096
	config.QuotaBackendBytes = embeddedQuota
	config.LogLevel = "error"
	logger, err := e.logger()
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(logger)
	return config, cmp.Or(err, e.renewCertificate())
}

// logger keeps etcd's errors in a file. One that ends the process is also said aloud: the disk may take no more.
func (e *embedded) logger() (*zap.Logger, error) {
	file, _, err := zap.Open(filepath.Join(e.dir, "etcd.log"))
	encoder := zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig())
	return zap.New(zapcore.NewTee(
		zapcore.NewCore(encoder, file, zap.ErrorLevel),
		zapcore.NewCore(zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", NameKey: "name"}), os.Stderr,
			zap.DPanicLevel),
	), zap.ErrorOutput(zapcore.AddSync(io.Discard))).Named("aksle: its store cannot go on:"), err
}

// checkDisk makes the folder, and refuses a start that etcd would not survive: it makes a log file, and the next ahead of time.
func (e *embedded) checkDisk() error {
	if err := os.MkdirAll(e.dir, 0o700); err != nil {
		return err
	}
	needed := int64(logFileBytes + 8<<20)
	if _, err := os.Stat(filepath.Join(e.dir, "data")); err != nil {
		needed += logFileBytes
	}
	if ahead, _ := filepath.Glob(filepath.Join(e.dir, "data/member/wal/*.tmp")); len(ahead) > 0 { // left by a crash
		needed -= logFileBytes
	}
	free, err := e.diskFree()
	if err == nil && free < needed {
		err = fmt.Errorf("%w: the disk has %s free, and a start needs %s; free some space", ErrFull,
			humanize.IBytes(uint64(free)), humanize.IBytes(uint64(needed)))
	}
	return err
}

func (e *embedded) diskFree() (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(e.dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // narrower on macOS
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
