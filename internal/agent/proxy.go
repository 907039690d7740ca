package agent

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/aksle-dev/aksle/internal/bearer"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

const unreachable = "the agent cannot reach its cluster"

// gate passes the server's requests to the cluster.
type gate struct {
	target *url.URL
	// own adds the agent's credentials. Bare has none, not even a client certificate.
	own, bare http.RoundTripper
}

func newHandlers(config *rest.Config, gitOps bool) (map[tunnel.Channel]http.Handler, error) {
	g := &gate{}
	var err error
	if g.target, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	if g.own, err = newTransport(config); err != nil {
		return nil, err
	}
	if g.bare, err = newTransport(rest.AnonymousClientConfig(config)); err != nil {
		return nil, err
	}
	management := g.serveManagement
	if !gitOps {
		management = func(w http.ResponseWriter, _ *http.Request) {
			tunnel.Refuse(w, http.StatusForbidden, "the cluster's agent runs with --gitops=false")
		}
	}
	return map[tunnel.Channel]http.Handler{tunnel.Callers: http.HandlerFunc(g.serveCaller),
		tunnel.Management: http.HandlerFunc(management)}, nil
}

// serveCaller has two ways on, and neither acts as the agent.
func (g *gate) serveCaller(w http.ResponseWriter, r *http.Request) {
	user, groups := r.Header.Get(tunnel.UserHeader), r.Header.Values(tunnel.GroupHeader)
	switch {
	case slices.Contains(strings.Split(r.URL.Path, "/"), ".."):
		// Where the cluster's URL has a path, what lies above it may take the agent's credentials and ignore impersonation.
		tunnel.Refuse(w, http.StatusBadRequest, `the path may not hold ".."`)
	case isReserved(user) || slices.ContainsFunc(groups, isReserved):
		tunnel.Refuse(w, http.StatusForbidden, `the agent impersonates no user or group whose name begins with "system:"`)
	case user != "":
		g.proxy(g.own, func(header http.Header) {
			tunnel.DropIdentity(header)
			header.Del("Authorization")
			header.Set(transport.ImpersonateUserHeader, user)
			header[transport.ImpersonateGroupHeader] = groups
		}).ServeHTTP(w, r)
	case bearer.Token(r.Header) == "":
		tunnel.Refuse(w, http.StatusUnauthorized, "the request has no bearer token")
	case g.target.Scheme != "https":
		// Such an address is a proxy, like kubectl's, that adds credentials of its own.
		tunnel.Refuse(w, http.StatusForbidden, "the agent reaches its cluster without TLS, and so passes on no tokens")
	default:
		g.proxy(g.bare, tunnel.DropIdentity).ServeHTTP(w, r)
	}
}

func isReserved(name string) bool { return strings.HasPrefix(name, "system:") }

// serveManagement keeps impersonation, with which GitOps confines itself to a service account.
func (g *gate) serveManagement(w http.ResponseWriter, r *http.Request) {
	g.proxy(g.own, func(header http.Header) { header.Del("Authorization") }).ServeHTTP(w, r)
}

// proxy edits the headers after those named in Connection are gone, so that a request cannot remove ours.
func (g *gate) proxy(via http.RoundTripper, edit func(http.Header)) http.Handler {
	return tunnel.Proxy(via, unreachable, func(r *httputil.ProxyRequest) {
		r.SetURL(g.target)
		edit(r.Out.Header)
	})
}

// upgradeAware keeps exec and port-forward on HTTP/1.1, since HTTP/2 cannot switch protocols.
type upgradeAware struct{ usual, upgrades http.RoundTripper }

func newTransport(config *rest.Config) (http.RoundTripper, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true // that is between the caller and the cluster
	usual, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	config.NextProtos = []string{"http/1.1"}
	upgrades, err := rest.TransportFor(config)
	return upgradeAware{usual, upgrades}, err
}

func (t upgradeAware) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Header.Get("Upgrade") != "" {
		return t.upgrades.RoundTrip(r)
	}
	return t.usual.RoundTrip(r)
}
