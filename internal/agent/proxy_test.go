package agent

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/aksle-dev/aksle/internal/tunnel"
)

// The server checks most of this first. The agent must hold to it alone.
func TestWhoseRightsReachTheCluster(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%s at %s as %q %q", r.Header.Get("Authorization"), r.URL.Path, r.Header["Impersonate-User"],
			r.Header["Impersonate-Group"])
	})
	secure, plain := httptest.NewTLSServer(echo), httptest.NewServer(echo)
	defer secure.Close()
	defer plain.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})

	for _, c := range []struct {
		name     string
		host     string
		noGitOps bool
		channel  tunnel.Channel
		headers  []string
		want     string
	}{
		{"nobody", secure.URL, false, tunnel.Callers, nil, "no bearer token"},
		{"an empty token", secure.URL, false, tunnel.Callers, []string{"Authorization", "Bearer  "}, "no bearer token"},
		{"only a group", secure.URL, false, tunnel.Callers, []string{tunnel.GroupHeader, "g"}, "no bearer token"},
		{"a token", secure.URL, false, tunnel.Callers, []string{"Authorization", "Bearer theirs", "Impersonate-User", "root"},
			`Bearer theirs at /base/api as [] []`},
		{"a token, without TLS", plain.URL, false, tunnel.Callers, []string{"Authorization", "Bearer theirs"}, "without TLS"},
		{"a user", secure.URL, false, tunnel.Callers, []string{tunnel.UserHeader, "u", "Impersonate-Group", "root"},
			`Bearer agent at /base/api as ["u"] []`},
		{"a reserved user", secure.URL, false, tunnel.Callers, []string{tunnel.UserHeader, "system:admin"}, "impersonates no user"},
		{"a reserved group", secure.URL, false, tunnel.Callers, []string{tunnel.UserHeader, "u", tunnel.GroupHeader, "system:masters"},
			"impersonates no user"},
		{"the server", secure.URL, false, tunnel.Management, nil, `Bearer agent at /base/api as [] []`},
		{"the server, confined", secure.URL, false, tunnel.Management, []string{"Impersonate-User", "applier"},
			`Bearer agent at /base/api as ["applier"] []`},
		{"the server, without GitOps", secure.URL, true, tunnel.Management, nil, "--gitops=false"},
	} {
		handlers, err := newHandlers(&rest.Config{Host: c.host + "/base", BearerToken: "agent",
			TLSClientConfig: rest.TLSClientConfig{CAData: ca}}, !c.noGitOps)
		if err != nil {
			t.Fatal(err)
		}
		request, answer := httptest.NewRequest(http.MethodGet, "/api", nil), httptest.NewRecorder()
		for pair := range slices.Chunk(c.headers, 2) {
			request.Header.Add(pair[0], pair[1])
		}
		if handlers[c.channel].ServeHTTP(answer, request); !strings.Contains(answer.Body.String(), c.want) {
			t.Errorf("%s: want %q, got %q", c.name, c.want, answer.Body)
		}
	}
}

func TestCallersStayBelowTheClustersPath(t *testing.T) {
	for _, path := range []string{"/../other", "/api/%2e%2e/%2E%2E/other", "/api%2f..%2f..%2fother"} {
		request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set(tunnel.UserHeader, "u")
		if new(gate).serveCaller(answer, request); answer.Code != http.StatusBadRequest {
			t.Errorf("%s got %d", path, answer.Code)
		}
	}
}
