// Package api is ARM's front door: it routes, authorises, and supplies every type's verbs from its declaration.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/arm/schema"
	"github.com/aksle-dev/aksle/internal/store"
)

// MaxBody is the largest request body.
const MaxBody = 4 << 20

// Gatekeeper knows who callers are and what they may do.
type Gatekeeper interface {
	// Caller checks a bearer token for the management API.
	Caller(view *resource.View, token string) (resource.Caller, error)
	// Allows reports whether the caller may take an action on a scope. The empty action asks for any role at all.
	Allows(view *resource.View, caller resource.Caller, action string, scope arm.ID) bool
	// CheckScope refuses a subscription that is not ours, and a write to a provider that it has not registered.
	CheckScope(view *resource.View, id arm.ID, write bool) error
}

// Server answers ARM's paths.
type Server struct {
	Repository *resource.Repository
	Catalog    *resource.Catalog
	Gatekeeper Gatekeeper
	// MinOperationTime makes background operations last at least this long.
	MinOperationTime time.Duration

	// The rest may be nil.

	// Limiter holds each principal to a rate.
	Limiter *Limiter
	// Full says why the store takes nothing more, if it does not.
	Full func() error
	// Forward has a request answered by the other replica that holds a resource, if there is one.
	Forward func(w http.ResponseWriter, r *http.Request, id arm.ID) bool
	// Intercept may refuse an authorised request. FailsAtOnce is set for a change that has no background operation.
	Intercept func(ctx context.Context, view *resource.View, id arm.ID, action string, failsAtOnce bool) error
	// Tamper may change a background operation as it begins.
	Tamper func(*resource.Tx, *resource.Operation)
}

// exchange is one request on its way through the front door.
type exchange struct {
	*Server
	resource.Request
	route
	ctx     context.Context
	w       http.ResponseWriter
	r       *http.Request
	view    *resource.View
	version *schema.Version
	raw     []byte
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	requestID := uuid.NewString()
	header.Set("X-Ms-Request-Id", requestID)
	header.Set("X-Ms-Correlation-Request-Id", requestID)
	if id := r.Header.Get("X-Ms-Correlation-Request-Id"); id != "" {
		header.Set("X-Ms-Correlation-Request-Id", id)
	}
	if strings.EqualFold(r.Header.Get("X-Ms-Return-Client-Request-Id"), "true") {
		header.Set("X-Ms-Client-Request-Id", r.Header.Get("X-Ms-Client-Request-Id"))
	}
	x := &exchange{Server: s, ctx: r.Context(), w: w, r: r}
	if err := x.serve(); err != nil {
		failure := wireError(err)
		x.logRefusal(failure)
		WriteError(w, failure)
	}
}

func (x *exchange) serve() (err error) {
	if x.view, err = x.Repository.Read(x.ctx); err != nil {
		return err
	}
	if err := x.authenticate(); err != nil {
		return err
	}
	if err := x.throttle(); err != nil {
		return err
	}
	segments, err := pathSegments(x.r.URL)
	if err != nil {
		return err
	}
	x.Query = x.r.URL.Query()
	x.APIVersion = strings.ToLower(x.Query.Get("api-version"))
	if err := schema.CheckVersion(x.APIVersion); err != nil {
		return err
	}
	if err := x.Gatekeeper.CheckScope(x.view, arm.Join(segments), x.r.Method == http.MethodPut); err != nil {
		return err
	}
	if served, err := x.serveOperations(segments); served {
		return err
	}
	if x.route, err = findRoute(x.Catalog, x.r.Method, segments); err != nil {
		return err
	}
	x.ID, x.Args = x.id, x.args
	if err := x.authorise(); err != nil {
		return err
	}
	if err := x.resolveVersion(); err != nil {
		return err
	}
	if err := x.intercept(); err != nil {
		return err
	}
	return x.dispatch()
}

func (x *exchange) intercept() error {
	method := x.r.Method
	if x.Full != nil && (method == http.MethodPut || method == http.MethodPatch) {
		if err := x.Full(); err != nil {
			return err
		}
	}
	if x.Intercept == nil || x.t == nil {
		return nil
	}
	failsAtOnce := false
	switch {
	case x.action != nil:
		failsAtOnce = x.action.Write != nil && x.action.State == ""
	case method == http.MethodDelete:
		failsAtOnce = !x.t.DeletesInBackground()
	case method == http.MethodPut || method == http.MethodPatch:
		failsAtOnce = x.t.Pace != resource.Background
	}
	return x.Intercept(x.ctx, x.view, x.ID, x.permission(method), failsAtOnce)
}

func (x *exchange) dispatch() error {
	switch method := x.r.Method; {
	case x.action != nil && x.action.OnHolder && x.Forward != nil && x.Forward(x.w, x.r, x.ID):
		return nil
	case x.action != nil:
		return x.act()
	case x.collection:
		return x.list()
	case method == http.MethodGet, method == http.MethodHead:
		return x.get()
	case method == http.MethodDelete:
		return x.delete()
	default:
		return x.put()
	}
}

func (x *exchange) authenticate() (err error) {
	scheme, token, _ := strings.Cut(x.r.Header.Get("Authorization"), " ")
	code := "InvalidAuthenticationToken"
	if !strings.EqualFold(scheme, "Bearer") {
		code, err = "AuthenticationFailed", errors.New("the request has no Authorization header with a bearer token")
	} else if x.Caller, err = x.Gatekeeper.Caller(x.view, strings.TrimSpace(token)); err == nil {
		return nil
	}
	x.w.Header().Set("WWW-Authenticate", `Bearer authorization_uri="`+x.endpoint()+`/common", error="invalid_token"`)
	if refusal := arm.AsError(err); refusal != nil {
		return refusal
	}
	return arm.Errorf(http.StatusUnauthorized, code, "Sign-in failed: %v.", err)
}

func (x *exchange) authorise() error {
	permission, scope := x.permission(x.r.Method), x.ID
	switch {
	case x.t == nil && scope.Subscription() == "":
		return nil // lists of tenants and subscriptions show only what the caller may see
	case x.t != nil && x.t.OwnersOnly:
		permission, scope = resource.OwnerPermission, arm.ID("/subscriptions/"+scope.Subscription())
	case x.collection && x.Gatekeeper.Allows(x.view, x.Caller, "", scope):
		return nil // list shows only what the caller may read
	}
	if x.t != nil && x.t.Locate != nil && !x.collection {
		if x.ID = x.t.Locate(x.ID); x.r.Method != http.MethodGet {
			scope = x.ID
		}
	}
	return x.require(permission, scope)
}

func (x *exchange) require(permission string, scope arm.ID) error {
	if x.Gatekeeper.Allows(x.view, x.Caller, permission, scope) {
		return nil
	}
	if permission == "" {
		permission = "read"
	}
	return arm.Errorf(http.StatusForbidden, "AuthorizationFailed",
		"The client %q with object id %s has no role that allows %s on %s.", x.Caller.Name, x.Caller.ObjectID, permission, scope)
}

var typeNotAtVersion = arm.NewRule("api-version-unknown-type", 404, "InvalidResourceType", arm.Reported, "The type or action does not exist at that api-version.")

func (x *exchange) resolveVersion() (err error) {
	if x.action != nil && x.APIVersion < x.action.Since {
		return typeNotAtVersion.Refuse("api-version", "%s exists from api-version %s, not at %s.", x.action.Path, x.action.Since, x.APIVersion)
	}
	if x.t == nil {
		return nil
	}
	if x.t.CheckVersion != nil {
		if err := x.t.CheckVersion(x.APIVersion); err != nil {
			return err
		}
	}
	if x.t.OnlyStored {
		x.w.Header().Set("Aksle-Only-Stored", "true")
	}
	x.version, err = x.t.Fields.At(x.APIVersion)
	return err
}

// endpoint is the base URL as the client used it.
func (x *exchange) endpoint() string { return "https://" + x.r.Host }

// readBody fills Body. An action may come without one.
func (x *exchange) readBody() (err error) {
	tooLarge := arm.Errorf(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "The request body is larger than the limit of %d MiB.", MaxBody>>20)
	if x.r.ContentLength > MaxBody {
		return tooLarge
	}
	x.raw, err = io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, MaxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	}
	if err == nil && len(x.raw) == 0 && x.action != nil {
		x.Body = arm.Doc{}
		return nil
	}
	if err == nil {
		x.Body, err = arm.ParseDoc(x.raw)
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	if err != nil {
		return arm.Errorf(http.StatusBadRequest, "InvalidRequestContent", "The request body cannot be read as a JSON object: %v.", err)
	}
	return nil
}

func wireError(err error) *arm.Error {
	if failure := arm.AsError(err); failure != nil {
		return failure
	}
	switch {
	case errors.Is(err, store.ErrTooLarge):
		return arm.Errorf(http.StatusRequestEntityTooLarge, "RequestEntityTooLarge", "Nothing was changed: %v.", err)
	case errors.Is(err, store.ErrFull):
		return arm.Errorf(http.StatusInsufficientStorage, "InsufficientStorage", "Nothing was changed: %v.", err)
	case !errors.Is(err, context.Canceled):
		slog.Error("a request failed", "cause", err)
	}
	return arm.Errorf(http.StatusServiceUnavailable, "ServiceUnavailable", "The server could not finish the request; try again: %v.", err)
}

// WriteError answers with Azure's error shape.
func WriteError(w http.ResponseWriter, failure *arm.Error) {
	w.Header().Set("X-Ms-Error-Code", failure.Code)
	if failure.Rule != "" {
		w.Header().Set("Aksle-Rule", failure.Rule)
	}
	if failure.RetryAfter > 0 {
		SetRetryAfter(w, failure.RetryAfter)
	}
	status := failure.Status
	if status < http.StatusBadRequest { // an operation's error, read through its Location
		status = http.StatusBadRequest
	}
	WriteJSON(w, status, map[string]any{"error": failure})
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	if encoded, ok := value.(json.RawMessage); ok {
		_, _ = w.Write(encoded)
	} else {
		_ = json.NewEncoder(w).Encode(value) // fails only when the client has gone
	}
}
