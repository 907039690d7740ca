// Package peer passes connections and requests from one replica to the one that holds their cluster.
// Replicas know each other by certificates of an authority that only the store's key opens.
package peer

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

const (
	// name is in every replica's certificate, whatever its address.
	name          = "replica.aksle.invalid"
	clusterHeader = "Aksle-Cluster"
	dialTimeout   = 3 * time.Second
)

type forwardedKey struct{}

// Network is this replica's end of the links between replicas.
type Network struct {
	repository *resource.Repository
	// TLS is for both ends: each shows a certificate, and requires one.
	TLS       *tls.Config
	transport *http.Transport
}

// New joins the replicas whose certificates authority signs.
func New(repository *resource.Repository, authority pki.Pair) *Network {
	config := (&pki.Renewing{Authority: authority, Subject: pki.Subject{Name: repository.Self(), Hosts: []string{name}}}).TLSConfig()
	config.ServerName, config.ClientAuth = name, tls.RequireAndVerifyClientCert
	// With its own TLS settings a transport speaks HTTP/1.1, which exec and port-forward need.
	transport := &http.Transport{
		TLSClientConfig: config, DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: dialTimeout, IdleConnTimeout: time.Minute,
	}
	return &Network{repository: repository, TLS: config, transport: transport}
}

// holder returns the other live replica that holds a resource, or nil.
func (n *Network) holder(id arm.ID) *resource.Member {
	view := n.repository.Current()
	if anchor := view.Anchor(id); anchor != nil && anchor.Holder != n.repository.Self() {
		return view.Member(anchor.Holder)
	}
	return nil
}

// Forward has a request answered by the replica that holds a resource. It reports false, and does nothing,
// if that is no other live replica, or if the request has already been forwarded.
func (n *Network) Forward(w http.ResponseWriter, r *http.Request, id arm.ID) bool {
	member := n.holder(id)
	if member == nil || r.Context().Value(forwardedKey{}) != nil {
		return false
	}
	// A replica that is cut off would otherwise keep the caller's watch open, and silent.
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	go func() {
		_, _ = n.repository.Await(ctx, func(view *resource.View) bool { return view.Member(member.ID) == nil })
		cancel()
	}()
	(&httputil.ReverseProxy{
		Transport: n.transport, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "https", member.Peer },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "The replica that holds this cluster does not answer. Try again.", http.StatusServiceUnavailable)
		},
	}).ServeHTTP(w, r.WithContext(ctx))
	return true
}

// Dial connects to a cluster's API server through the other replica that holds it.
func (n *Network) Dial(ctx context.Context, cluster arm.ID) (net.Conn, error) {
	member := n.holder(cluster)
	if member == nil {
		return nil, fmt.Errorf("no other replica holds %s", cluster.Name())
	}
	conn, err := (&tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: n.TLS}).DialContext(ctx, "tcp", member.Peer)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Host: name}, Host: name,
		Header: http.Header{clusterHeader: {url.PathEscape(string(cluster))}},
	}
	var response *http.Response
	if err = request.Write(conn); err == nil {
		// Nothing follows the answer until the caller speaks, so the buffer takes no more than that.
		response, err = http.ReadResponse(bufio.NewReader(conn), request)
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the replica at %s answered %s", member.Peer, response.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Handler answers other replicas. Open connects to a cluster that runs here; requests go to next.
func Handler(open func(context.Context, arm.ID) (net.Conn, error), next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), forwardedKey{}, true)))
			return
		}
		cluster, _ := url.PathUnescape(r.Header.Get(clusterHeader)) // an unknown cluster does not open
		target, err := open(r.Context(), arm.ID(cluster))
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer target.Close()
		if caller, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n") // if the caller has gone, Splice ends at once
			tunnel.Splice(caller, target)
		}
	})
}

// HasLocalPeer reports whether another live replica runs on this machine, or in its network namespace.
func (n *Network) HasLocalPeer() bool {
	for record := range n.repository.Current().ListAfter(resource.MemberType, "", "") {
		member := resource.Peek[resource.Member](record)
		address, err := netip.ParseAddrPort(member.Peer)
		if err == nil && member.ID != n.repository.Self() &&
			(address.Addr().IsLoopback() || slices.Contains(ownAddresses(), address.Addr())) {
			return true
		}
	}
	return false
}

var ownAddresses = sync.OnceValue(func() (own []netip.Addr) {
	all, _ := net.InterfaceAddrs() // without them, only loopback is known to be this machine
	for _, address := range all {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
})
