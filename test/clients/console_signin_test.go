//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

func consoleLink(t *testing.T, api h.API) string {
	return strings.TrimSpace(api.Aksle(t, "console", "--no-browser"))
}

func codeOf(link string) string {
	_, code, _ := strings.Cut(strings.TrimSpace(link), "#code=")
	return code
}

// signInStep sends a secret to one of the console's paths, and returns the status and the answer.
func signInStep(api h.API, method, path, secret string) (status int, answer arm.Doc) {
	request := h.Must(http.NewRequest(method, api.Endpoint+"/console/"+path, nil))
	request.Header.Set("Authorization", "Bearer "+secret)
	response := h.Must(api.Plain.Do(request))
	defer response.Body.Close()
	_ = json.NewDecoder(response.Body).Decode(&answer) // the caller checks what it needs
	return response.StatusCode, answer
}

func TestConsoleLinksAndSessions(t *testing.T) {
	t.Parallel()
	s := h.Start(t)
	refused := func(what, path, secret string) {
		t.Helper()
		status, _ := signInStep(s.API, http.MethodPost, path, secret)
		h.Equal(t, "the status for "+what, status, http.StatusUnauthorized)
	}
	code := codeOf(consoleLink(t, s.API))
	refused("a link without a token", "link", "")
	refused("a wrong code", "session", code+"A")
	refused("a code as a session", "token", code)

	s.Kill() // the link is in the store, not in the process
	s.Restart(t)
	var racers sync.WaitGroup
	var winners atomic.Int32
	var session string
	for range 8 {
		racers.Go(func() {
			if status, answer := signInStep(s.API, http.MethodPost, "session", code); status == http.StatusOK && winners.Add(1) == 1 {
				session = answer.Text("session")
			}
		})
	}
	racers.Wait()
	h.Equal(t, "sessions from one link", winners.Load(), 1)

	_, grant := signInStep(s.API, http.MethodPost, "token", session)
	h.Equal(t, "the principal", grant.Text("principal"), "owner")
	refused("a link for the session's own token", "link", grant.Text("token"))
	refused("a session as a code", "session", session)
	signInStep(s.API, http.MethodDelete, "session", session)
	refused("an ended session", "token", session)
}

func TestConsoleHasOnlyItsPrincipalsRights(t *testing.T) {
	t.Parallel()
	s := shared(t)
	group := s.Group(t)
	reader, objectID := s.Principal(t)
	s.Assign(t, "Reader", objectID, group)
	hidden := s.Group(t)
	b, link := newTab(t, s.API), consoleLink(t, reader)
	b.open(link)
	b.see("main", group.Name()+" no clusters")
	h.Equal(t, "groups, with no role on "+hidden.Name(), h.Must(b.eval(`document.querySelectorAll("tr.group").length`)), "1")

	b.press("Create cluster")
	b.see("dialog", "Create a cluster")
	b.fill("name", "forbidden")
	b.fill("group", group.Name())
	b.press("Create")
	b.see("dialog .callout", "AuthorizationFailed")
	b.press("Cancel")

	b.press("Sign out")
	b.see("main", "Sign in")
	b.open(link)
	b.see("main", "This link has been used")

	b.open(consoleLink(t, reader))
	b.see("main", group.Name())
	s.Aksle(t, "principal", "delete",
		strings.TrimPrefix(h.Must(b.eval(`document.querySelector("#bar .muted").innerText`)), "Signed in as "))
	b.see("main", "Sign in", "has been deleted")
}

func TestAnotherSiteCannotUseTheConsole(t *testing.T) {
	t.Parallel()
	s := shared(t)
	group := s.Group(t)
	b := newTab(t, s.API)
	b.open(consoleLink(t, s.API))
	b.see("main", group.Name())
	h.Equal(t, "cookies", b.cookies(), 0)

	// Another port of the same host is the nearest that a site can be.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><iframe src="`+s.Endpoint+`/console/" onload="document.body.append('loaded')"></iframe>`)
	}))
	t.Cleanup(site.Close)
	b.open(site.URL)
	b.see("body", "loaded")
	h.Eventually(t, func() error {
		if log := b.log.String(); !strings.Contains(log, "frame-ancestors") {
			return fmt.Errorf("the browser has not refused the frame: %s", log)
		}
		return nil
	})

	for method, address := range map[string]string{http.MethodDelete: s.URL(group, h.GroupVersion),
		http.MethodPost: s.Endpoint + "/console/token"} {
		outcome := h.Must(b.eval(fmt.Sprintf(`fetch(%q, {method: %q, credentials: "include"}).catch((e) => e.name)`, address, method)))
		h.Equal(t, method+" from another site", outcome, "TypeError")
	}
	h.Equal(t, "the group", s.Get(t, group, h.GroupVersion).Text("properties.provisioningState"), "Succeeded")
}
