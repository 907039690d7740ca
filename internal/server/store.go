package server

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/store"
)

// EtcdConfig names an external etcd cluster. Without endpoints, etcd is embedded.
type EtcdConfig struct {
	Endpoints []string
	// CA verifies etcd, and with CAKey signs the client certificates of the server and of each cluster.
	CA, CAKey string
}

type connector func(context.Context, store.Access, []byte) (*store.Store, error)

func (d *dataDir) openStore(ctx context.Context, config Config, connect connector) (*store.Store, error) {
	key, err := d.key(config)
	if err != nil {
		return nil, err
	}
	if len(config.Etcd.Endpoints) == 0 {
		return store.Embed(ctx, d.file(etcdFolder), key)
	}
	if _, err := os.Stat(d.file(etcdFolder)); err == nil {
		return nil, fmt.Errorf("%s holds an embedded store: move its content with `aksle backup` and `aksle restore`, and "+
			"use another --data-dir", d.path)
	}
	access, err := config.Etcd.access()
	if err != nil {
		return nil, err
	}
	return connect(ctx, access, key)
}

func (c EtcdConfig) access() (store.Access, error) {
	if c.CA == "" || c.CAKey == "" {
		return store.Access{}, errors.New("--etcd-endpoints needs --etcd-ca and --etcd-ca-key, with which each cluster " +
			"gets a client certificate of its own")
	}
	authority, err := pki.ReadPair(c.CA, c.CAKey)
	if err != nil {
		return store.Access{}, fmt.Errorf("--etcd-ca and --etcd-ca-key: %w", err)
	}
	access := store.Access{Authority: authority, ServerCA: authority.Cert}
	for _, endpoint := range c.Endpoints {
		address := strings.TrimPrefix(strings.TrimRight(strings.TrimSpace(endpoint), "/"), "https://")
		if strings.Contains(address, "/") {
			return access, fmt.Errorf("--etcd-endpoints %q must be of the form https://HOST:PORT", endpoint)
		}
		access.Endpoints = append(access.Endpoints, "https://"+address)
	}
	return access, nil
}

// key returns the key that encrypts the state: the operator's, or else the folder's own, which it makes at the first start.
func (d *dataDir) key(config Config) ([]byte, error) {
	if config.KeyFile != "" {
		return readKey(config.KeyFile)
	}
	if len(config.Etcd.Endpoints) > 0 {
		return nil, errors.New("--etcd-endpoints needs --key-file, with the same key on every replica; `openssl rand -hex 32` makes one")
	}
	if _, err := os.Stat(d.file(etcdFolder)); err != nil {
		fresh := make([]byte, store.KeySize)
		_, _ = rand.Read(fresh) // never fails
		if _, err := d.text(keyFile, hex.EncodeToString(fresh)); err != nil {
			return nil, err
		}
	}
	return readKey(d.file(keyFile))
}

func readKey(path string) ([]byte, error) {
	text, err := plaintext.Read(path)
	if err != nil {
		return nil, fmt.Errorf("read the key that encrypts the state (see --key-file): %w", err)
	}
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != store.KeySize {
		return nil, fmt.Errorf("%s must hold %d hexadecimal digits, such as `openssl rand -hex %d` prints", path,
			2*store.KeySize, store.KeySize)
	}
	return key, nil
}
