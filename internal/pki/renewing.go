package pki

import (
	"crypto/tls"
	"sync"
	"time"
)

// Renewing is a certificate that is issued on first use, and again whenever it is due.
type Renewing struct {
	Authority Pair
	Subject   Subject

	mu      sync.Mutex
	current *tls.Certificate
}

// At returns a certificate that has at least a third of its life left at the given time.
func (r *Renewing) At(now time.Time) (*tls.Certificate, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && !due(r.current.Leaf, now) {
		return r.current, nil
	}
	pair, err := r.Authority.Issue(r.Subject)
	if err != nil {
		return nil, err
	}
	parsed, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	r.current = &parsed
	return r.current, nil
}

// TLSConfig presents the certificate, as a server or as a client, and trusts only its authority.
func (r *Renewing) TLSConfig() *tls.Config {
	pool := r.Authority.Pool()
	return &tls.Config{
		MinVersion:           tls.VersionTLS12,
		RootCAs:              pool,
		ClientCAs:            pool,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.At(time.Now()) },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return r.At(time.Now()) },
	}
}
