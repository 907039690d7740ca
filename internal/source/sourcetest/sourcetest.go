// Package sourcetest runs the servers that GitOps reads from, on loopback, for
// the length of a test: Git, S3, blob storage, a registry and a chart repository.
package sourcetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
)

// The credentials that every protected server wants.
const (
	User     = "deployer"
	Password = "correct-horse-battery"
)

// Files are contents by path.
type Files map[string]string

// Server is an HTTP server that counts its requests.
type Server struct {
	URL string
	// CA is the PEM certificate of a server that uses TLS.
	CA       []byte
	requests atomic.Int64
}

// Requests returns how many requests have arrived.
func (s *Server) Requests() int64 { return s.requests.Load() }

func serve(t testing.TB, useTLS bool, handler http.Handler) *Server {
	t.Helper()
	s := &Server{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler.ServeHTTP(w, r)
	}))
	if useTLS {
		server.StartTLS()
		s.CA = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func withPassword(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != User || password != Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

// Archive packs files as a gzipped tar, with a prefix before each name.
func Archive(t testing.TB, prefix string, files Files) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(t, entries.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, err := entries.Write([]byte(files[name]))
		must(t, err)
	}
	must(t, entries.Close())
	must(t, zipped.Close())
	return archive.Bytes()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
