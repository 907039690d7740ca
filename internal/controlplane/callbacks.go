package controlplane

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/aksle-dev/aksle/internal/notice"
	"github.com/aksle-dev/aksle/internal/pki"
	"github.com/aksle-dev/aksle/internal/tunnel"
)

const (
	authenticatePath = "/authenticate"
	authorizePath    = "/authorize"
)

// Callbacks are what the API server asks of its host. They hold the settings that change without a restart.
type Callbacks struct {
	// Authenticate returns the user behind a token that Kubernetes itself does not know, or nil.
	Authenticate func(ctx context.Context, token string) *authenticationv1.UserInfo
	// Authorize can allow what the cluster's RBAC does not.
	Authorize func(ctx context.Context, request authorizationv1.SubjectAccessReviewSpec) bool
	// Dial reaches nodes, pods and Services. The API server never dials their addresses on the host's network.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Notify records what the API server let pass: skipped webhooks, and custom resources that no operator acts on.
	Notify notice.Sink
}

// callbackServer answers only the API server: its authority signs nothing else.
type callbackServer struct {
	Callbacks
	authority pki.Pair
	url       string
	server    *http.Server
}

func serveCallbacks(callbacks Callbacks) (*callbackServer, error) {
	authority, err := pki.NewLoopbackAuthority("callbacks")
	if err != nil {
		return nil, err
	}
	certificate := &pki.Renewing{Authority: authority, Subject: pki.Subject{Name: "aksle", Hosts: []string{"127.0.0.1"}}}
	config := certificate.TLSConfig()
	config.ClientAuth = tls.RequireAndVerifyClientCert
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	if err != nil {
		return nil, err
	}
	c := &callbackServer{Callbacks: callbacks, authority: authority, url: "https://" + listener.Addr().String()}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = c.server.Serve(listener) }()
	return c, nil
}

func (c *callbackServer) close() { _ = c.server.Close() }

func (c *callbackServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		c.connect(w, r)
	case r.URL.Path == authenticatePath:
		answer(w, r, func(review *authenticationv1.TokenReview) {
			if user := c.Authenticate(r.Context(), review.Spec.Token); user != nil {
				review.Status = authenticationv1.TokenReviewStatus{Authenticated: true, User: *user}
			}
		})
	case r.URL.Path == authorizePath:
		answer(w, r, func(review *authorizationv1.SubjectAccessReview) {
			review.Status.Allowed = c.Authorize(r.Context(), review.Spec)
		})
	default:
		http.NotFound(w, r)
	}
}

func answer[Review any](w http.ResponseWriter, r *http.Request, decide func(*Review)) {
	var review Review
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	decide(&review)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

func (c *callbackServer) connect(w http.ResponseWriter, r *http.Request) {
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	target, err := c.Dial(r.Context(), r.Host)
	if err != nil {
		// The API server shows its user the status line, and nothing else.
		_ = (&http.Response{ProtoMajor: 1, ProtoMinor: 1, StatusCode: http.StatusBadGateway, Status: err.Error()}).Write(caller)
		return
	}
	_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n") // if the caller has gone, Splice ends at once
	tunnel.Splice(caller, target)
}
