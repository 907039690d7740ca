package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/idna"
)

// numericHost matches what a proxy's resolver may read as an address, though ours does not: 2130706433, 0x7f.1.
var numericHost = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)

// proxyFor returns the proxy for a request, or nil. Only TLS goes through one: a proxy resolves the name again, and
// plain HTTP is all that a metadata service needs.
func (f Fetcher) proxyFor(req *http.Request) (*url.URL, error) {
	if f.Proxy == nil || req.URL.Scheme != "https" {
		return nil, nil
	}
	proxy, err := f.Proxy(req)
	if err != nil {
		return nil, errors.New("HTTPS_PROXY is not a URL") // The cause would quote its password.
	}
	if proxy == nil {
		return nil, nil
	}
	return proxy, f.checkProxiedHost(req.Context(), req.URL.Hostname())
}

// checkProxiedHost stands in for the dialer's check, which sees only the proxy.
func (f Fetcher) checkProxiedHost(ctx context.Context, host string) error {
	f.AllowLoopback = false // It would be the proxy's.
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return f.checkAddress(addr)
	}
	ascii, err := idna.Lookup.ToASCII(host)
	ascii = strings.TrimRight(ascii, ".") // Other scripts' full stops have become dots.
	if err != nil || numericHost.MatchString(ascii) || strings.HasSuffix("."+ascii, ".localhost") || ascii == "metadata.google.internal" {
		return fmt.Errorf("%w: %s is not passed to a proxy", ErrForbiddenAddress, host)
	}
	lookUp := f.lookUp
	if lookUp == nil {
		lookUp = net.DefaultResolver.LookupNetIP
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addrs, _ := lookUp(ctx, "ip", ascii) // In many company networks only the proxy can resolve outside names.
	for _, addr := range addrs {
		if err := f.checkAddress(addr); err != nil {
			return err
		}
	}
	return nil
}
