// Package pki makes certificate authorities and the certificates that they sign.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"
)

const (
	authorityLifetime = 30 * 365 * 24 * time.Hour
	leafLifetime      = 2 * 365 * 24 * time.Hour // macOS trusts no server certificate beyond 825 days
	clockSkew         = time.Hour
)

// Pair is a certificate and its private key, both PEM.
type Pair struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// Subject says whom a certificate is for. With Hosts it can serve as well as sign in.
type Subject struct {
	Name   string
	Groups []string
	Hosts  []string
}

// NewKey returns a fresh P-256 key and its PEM.
func NewKey() (*ecdsa.PrivateKey, string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return key, encode("EC PRIVATE KEY", der), err
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// NewAuthority makes a certificate authority.
func NewAuthority(name string) (Pair, error) { return sign(authorityTemplate(name), nil) }

// NewLoopbackAuthority makes an authority that can vouch only for localhost and loopback addresses,
// so that trusting it gives its holder no other name.
func NewLoopbackAuthority(name string) (Pair, error) {
	template := authorityTemplate(name)
	template.PermittedDNSDomainsCritical = true
	template.PermittedDNSDomains = []string{"localhost"}
	template.PermittedEmailAddresses = []string{"localhost"}
	template.PermittedURIDomains = []string{"localhost"}
	template.PermittedIPRanges = []*net.IPNet{
		{IP: net.IPv4(127, 0, 0, 0).To4(), Mask: net.CIDRMask(8, 32)},
		{IP: net.IPv6loopback, Mask: net.CIDRMask(128, 128)},
	}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	return sign(template, nil)
}

func authorityTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:        pkix.Name{CommonName: name},
		NotAfter:       time.Now().Add(authorityLifetime),
		KeyUsage:       x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:           true,
		MaxPathLenZero: true,
	}
}

// Issue signs a certificate with the authority p.
func (p Pair) Issue(subject Subject) (Pair, error) {
	authority, err := p.TLS()
	if err != nil {
		return Pair{}, fmt.Errorf("read the certificate authority: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: subject.Name, Organization: subject.Groups},
		NotAfter:    time.Now().Add(leafLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, host := range subject.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	if len(subject.Hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	return sign(template, &authority)
}

func sign(template *x509.Certificate, authority *tls.Certificate) (Pair, error) {
	key, keyPEM, err := NewKey()
	if err != nil {
		return Pair{}, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	template.BasicConstraintsValid = true
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return Pair{}, fmt.Errorf("sign a certificate for %s: %w", template.Subject.CommonName, err)
	}
	return Pair{Cert: encode("CERTIFICATE", der), Key: keyPEM}, nil
}

// TLS parses the pair.
func (p Pair) TLS() (tls.Certificate, error) { return tls.X509KeyPair([]byte(p.Cert), []byte(p.Key)) }

// PEM joins certificate and key. In one file they can be replaced at one instant.
func (p Pair) PEM() []byte { return []byte(p.Cert + p.Key) }

// Pool returns a pool that trusts p alone.
func (p Pair) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(p.Cert))
	return pool
}

// Due reports whether the certificate is unreadable or in the last third of its life.
func (p Pair) Due(now time.Time) bool {
	parsed, err := p.TLS()
	return err != nil || due(parsed.Leaf, now)
}

func due(cert *x509.Certificate, now time.Time) bool {
	return cert.NotAfter.Sub(now) < cert.NotAfter.Sub(cert.NotBefore)/3
}
