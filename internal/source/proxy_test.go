package source

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

// behindProxy sends every request to a proxy, and resolves names from a table.
func behindProxy(proxy string) Fetcher {
	return Fetcher{
		Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(proxy) },
		lookUp: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if addr := map[string]string{"metadata.example": "169.254.169.254", "self.example": "127.0.0.1",
				"inner.example": "10.0.0.1"}[host]; addr != "" {
				return []netip.Addr{netip.MustParseAddr("203.0.113.1"), netip.MustParseAddr(addr)}, nil
			}
			return nil, errors.New("no such host")
		},
	}
}

func TestSourcesAreFetchedThroughTheProxy(t *testing.T) {
	server := sourcetest.NewRepository(t, files{"v": "one"}).HTTPS()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "example.com:443" {
			t.Errorf("the proxy was asked for %s %s", r.Method, r.Host)
			return
		}
		// Whatever the name, this proxy knows only the test's own server.
		far, farErr := net.Dial("tcp", loginHost(server.URL))
		near, _, nearErr := http.NewResponseController(w).Hijack()
		if errors.Join(farErr, nearErr) == nil {
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			tunnel.Splice(near, far)
		}
	}))
	defer proxy.Close()
	c, f := login, behindProxy(proxy.URL)
	c.CA = server.CA
	artifact, err := f.Git(t.Context(), Git{URL: "https://example.com/repository.git", Branch: "main", Credentials: c}, nil)
	wantFiles(t, artifact, err, files{"v": "one"})

	// The proxy is on loopback, which a source still may not name.
	_, err = f.File(t.Context(), proxy.URL+"/a.yaml")
	wantError(t, err, "is loopback")
}

func TestTheProxyDoesNotWeakenTheGuard(t *testing.T) {
	f := behindProxy("http://proxy.example")
	f.AllowLoopback = true
	for address, want := range map[string]string{
		"https://unresolved.example": "proxied", "https://inner.example": "proxied", "https://10.0.0.1": "proxied",
		"http://unresolved.example": "direct", "https://metadata.example": "refused", "https://self.example": "refused",
		"https://169.254.169.254": "refused", "https://[::ffff:169.254.169.254]": "refused", "https://127.0.0.1": "refused",
		"https://2852039166": "refused", "https://0xA9.0xfe.0xa9fe": "refused", "https://169.254.169.254.": "refused",
		"https://127.0.0.1..": "refused", "https://169.254.169.254\u3002": "refused",
		"https://a.LOCALHOST.": "refused", "https://metadata.google.internal": "refused",
	} {
		proxy, err := f.proxyFor(httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
		got := map[bool]string{true: "proxied", false: "direct"}[proxy != nil]
		if errors.Is(err, ErrForbiddenAddress) {
			got = "refused"
		}
		if got != want {
			t.Errorf("%s is %s, want %s", address, got, want)
		}
	}
}
