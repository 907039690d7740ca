package console

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/api"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/bearer"
	"github.com/aksle-dev/aksle/internal/entra/identity"
)

const (
	// LinkPath is where a client asks for a one-time link.
	LinkPath = "/console/link"
	// Audience is that of the token which gets a link. It is not the API's, or a session could renew itself for ever.
	Audience = "aksle-console"
)

// answer serves a step of the sign-in. Each takes its secret as a bearer token, and none as a cookie: browsers add
// cookies to other sites' requests, and send them to every port of a host.
type answer func(r *http.Request, secret string) (arm.Doc, error)

func (step answer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	reply, err := step(r, bearer.Token(r.Header))
	if err != nil {
		failure := arm.AsError(err)
		if failure == nil {
			failure = arm.Errorf(http.StatusServiceUnavailable, "ServiceUnavailable",
				"The server could not finish the sign-in; try again: %v.", err)
		}
		api.WriteError(w, failure)
		return
	}
	_ = json.NewEncoder(w).Encode(reply) // fails only when the client has gone
}

var signInFailed = arm.NewRule("console-sign-in", 401, "AuthenticationFailed", arm.Own,
	"A link or session of the console has been used up, or has ended.")

func refuse(format string, args ...any) error {
	return signInFailed.Refuse("", format, args...)
}

func (s *Service) issueLink(r *http.Request, token string) (arm.Doc, error) {
	view, err := s.Repository.Read(r.Context())
	if err != nil {
		return nil, err
	}
	caller, err := s.Directory.Authenticate(view, token, Audience)
	if err != nil {
		return nil, refuse("Sign-in failed: %v.", err)
	}
	var code string
	err = s.Repository.Update(r.Context(), func(tx *resource.Tx) error { code = link.issue(tx, caller, time.Now()); return nil })
	// A fragment reaches no server's or proxy's log.
	return arm.Doc{"path": "/console/#code=" + code}, err
}

func (s *Service) beginSession(r *http.Request, code string) (arm.Doc, error) {
	var secret string
	err := s.Repository.Update(r.Context(), func(tx *resource.Tx) error {
		caller, ok := link.holder(tx.View, code, time.Now())
		if !ok {
			return refuse("This link has been used, or has expired.")
		}
		tx.Delete(link.id(code))
		secret = session.issue(tx, caller, time.Now())
		return nil
	})
	return arm.Doc{"session": secret}, err
}

func (s *Service) endSession(r *http.Request, secret string) (arm.Doc, error) {
	return arm.Doc{}, s.Repository.Update(r.Context(), func(tx *resource.Tx) error {
		if _, ok := session.holder(tx.View, secret, time.Now()); !ok {
			return refuse("Your session has ended.")
		}
		tx.Delete(session.id(secret))
		return nil
	})
}

// issueToken gives a session an ordinary token of its principal's.
func (s *Service) issueToken(r *http.Request, secret string) (arm.Doc, error) {
	view, err := s.Repository.Read(r.Context())
	if err != nil {
		return nil, err
	}
	caller, ok := session.holder(view, secret, time.Now())
	if !ok {
		return nil, refuse("Your session has ended.")
	}
	token, err := s.Directory.Token(caller, identity.Management, time.Now())
	if err != nil {
		return nil, err
	}
	if _, err := s.Directory.Authenticate(view, token, identity.Management); err != nil {
		return nil, refuse("Your session has ended: %v.", err)
	}
	return arm.Doc{"token": token, "principal": caller.Name, "subscription": s.Subscription}, nil
}
