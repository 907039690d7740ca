package pki

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/moby/sys/atomicwriter"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// WriteFile replaces a file at one instant with content that only its owner can read.
func WriteFile(path string, content []byte) error {
	return atomicwriter.WriteFile(path, content, 0o600)
}

// ReadOrMake returns a file's content. If there is no such file, it writes what create returns.
func ReadOrMake(path string, create func() ([]byte, error)) ([]byte, error) {
	content, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return content, err
	}
	if content, err = create(); err != nil {
		return nil, fmt.Errorf("make %s: %w", path, err)
	}
	return content, WriteFile(path, content)
}

// ReadPair reads a certificate, with any chain, and the key that belongs to it.
func ReadPair(certFile, keyFile string) (Pair, error) {
	cert, certErr := plaintext.Read(certFile)
	key, keyErr := plaintext.Read(keyFile)
	pair := Pair{Cert: cert + "\n", Key: key + "\n"}
	if err := errors.Join(certErr, keyErr); err != nil {
		return pair, err
	}
	_, err := pair.TLS()
	return pair, err
}
