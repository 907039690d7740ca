package agent

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"errors"

	"k8s.io/client-go/util/keyutil"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// NewKey makes a private key in PEM.
func NewKey() ([]byte, error) {
	key, err := rsa.GenerateKey(rand.Reader, 3072)
	if err != nil {
		return nil, err
	}
	return keyutil.MarshalPrivateKeyToPEM(key)
}

// ParseKey reads an RSA private key in PEM, as PKCS #1 or PKCS #8.
func ParseKey(content []byte) (*rsa.PrivateKey, error) {
	content = plaintext.Clean(content)
	parsed, err := keyutil.ParsePrivateKeyPEM(content)
	if key, isRSA := parsed.(*rsa.PrivateKey); isRSA {
		return key, nil
	}
	switch {
	case err == nil:
		return nil, errors.New("it is a private key, but not an RSA one")
	case bytes.Contains(content, []byte("ENCRYPTED")):
		return nil, errors.New("it is encrypted; remove the passphrase with `openssl rsa`")
	case bytes.Contains(content, []byte("OPENSSH")):
		return nil, errors.New("it is in OpenSSH's format; convert it with `ssh-keygen -p -m PEM`")
	case bytes.Contains(content, []byte("PUBLIC KEY")):
		return nil, errors.New("it is a public key, and the agent needs the private one")
	}
	return nil, errors.New("it holds no private key in PEM")
}

// PublicKey is the key's public half, as agentPublicKeyCertificate takes it.
func PublicKey(key *rsa.PrivateKey) string {
	return base64.StdEncoding.EncodeToString(x509.MarshalPKCS1PublicKey(&key.PublicKey))
}

// ParseRoots reads the certificates that verify the server.
func ParseRoots(content []byte) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(plaintext.Clean(content)) {
		return nil, errors.New("it holds no certificate in PEM")
	}
	return roots, nil
}
