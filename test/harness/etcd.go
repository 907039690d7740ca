package harness

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"

	"github.com/aksle-dev/aksle/internal/pki"
)

// WriteEtcdFiles puts a CA, a certificate for the hosts, and a state key in dir, and returns the server's flags for them.
func WriteEtcdFiles(t testing.TB, dir string, hosts ...string) []string {
	authority, key := Must(pki.NewAuthority("etcd")), make([]byte, 32)
	_, _ = rand.Read(key)
	for name, content := range map[string]string{
		"ca.pem": authority.Cert, "ca.key": authority.Key, "state.key": fmt.Sprintf("%x", key),
		"member.pem": string(Must(authority.Issue(pki.Subject{Name: "etcd", Hosts: hosts})).PEM()),
	} {
		Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return []string{
		"--etcd-ca", filepath.Join(dir, "ca.pem"), "--etcd-ca-key", filepath.Join(dir, "ca.key"),
		"--key-file", filepath.Join(dir, "state.key"),
	}
}

// EtcdConfig is a member with etcd's default limits that uses those files, and requires client certificates.
func EtcdConfig(dir, name, address string) *embed.Config {
	config, member := embed.NewConfig(), filepath.Join(dir, "member.pem")
	config.Name, config.Dir = name, filepath.Join(dir, name)
	config.ListenClientUrls = []url.URL{{Scheme: "https", Host: address}}
	config.AdvertiseClientUrls = config.ListenClientUrls
	config.ClientTLSInfo = transport.TLSInfo{
		CertFile: member, KeyFile: member, TrustedCAFile: filepath.Join(dir, "ca.pem"), ClientCertAuth: true,
	}
	config.EnableGRPCGateway = false
	config.LogLevel, config.LogOutputs = "error", []string{filepath.Join(dir, name+".log")}
	return config
}

// StartEtcd runs one etcd member in this process, and returns the flags with which a server uses it as external etcd.
func StartEtcd(t testing.TB) []string {
	dir, free := t.TempDir(), Must(net.Listen("tcp", "127.0.0.1:0"))
	Check(t, free.Close())
	flags, config := WriteEtcdFiles(t, dir, "127.0.0.1"), EtcdConfig(dir, "only", free.Addr().String())
	config.ListenPeerUrls, config.InitialCluster = nil, config.InitialClusterFromName("only")
	member := Must(embed.StartEtcd(config))
	t.Cleanup(member.Close)
	<-member.Server.ReadyNotify()
	return append(flags, "--etcd-endpoints", free.Addr().String())
}
