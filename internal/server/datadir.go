package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/aksle-dev/aksle/internal/client"
	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/store"
)

// Files in a data folder, besides those that clients use.
const (
	formatFile   = "format"
	lockFile     = "lock"
	keyFile      = "secret.key"
	serverIDFile = "server-id"
	etcdFolder   = "etcd"
	// ClustersFolder holds a folder for each control plane, with its components' logs.
	ClustersFolder = "clusters"
)

// dataDir is a data folder that this process has locked.
type dataDir struct {
	path string
	lock *flock.Flock
}

func openDataDir(path string) (*dataDir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &dataDir{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	if format, err := os.ReadFile(d.file(formatFile)); err == nil {
		if err := store.CheckFormat(strings.TrimSpace(string(format))); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := os.MkdirAll(d.file(ClustersFolder), 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another server is already running on the data folder %s: stop it, or use --data-dir", path)
	}
	if _, err := d.text(formatFile, store.Format); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *dataDir) close()                  { _ = d.lock.Close() }
func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

// text reads a one-line file, which it first writes with the fresh value if there is none.
func (d *dataDir) text(name, fresh string) (string, error) {
	content, err := pki.ReadOrMake(d.file(name), func() ([]byte, error) { return []byte(fresh + "\n"), nil })
	return strings.TrimSpace(string(content)), err
}

var systemRoots = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// publish writes what clients need to reach the running server. Without a CA, they use the system's roots.
func (d *dataDir) publish(connection client.Connection, ca string) error {
	paths := systemRoots
	if own := os.Getenv("SSL_CERT_FILE"); filepath.Base(own) != client.BundleFile { // a user's own roots, not an Aksle's
		paths = append([]string{own}, paths...)
	}
	var roots []byte
	for _, path := range paths {
		if roots, _ = os.ReadFile(path); len(roots) > 0 {
			break
		}
	}
	content, err := json.MarshalIndent(connection, "", "  ")
	if _ = os.Remove(d.file(client.CAFile)); ca != "" {
		err = errors.Join(err, pki.WriteFile(d.file(client.CAFile), []byte(ca)))
	}
	return errors.Join(err,
		pki.WriteFile(d.file(client.BundleFile), append(append(roots, '\n'), ca...)),
		pki.WriteFile(d.file(client.ConnectionFile), content))
}
