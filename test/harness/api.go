package harness

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/client"
)

// Api-versions that tests use unless they are about versions.
const (
	AKSVersion     = "2025-10-01"
	GroupVersion   = "2021-04-01"
	NetworkVersion = "2025-01-01"
	RoleVersion    = "2022-04-01"
)

// API calls a server as one principal. Its methods fail the test on an error, and wait for operations.
type API struct{ *client.Client }

// Connect returns the API of a connection.
func Connect(t testing.TB, connection client.Connection) API {
	t.Helper()
	c, err := client.New(connection)
	Check(t, err)
	return API{c}
}

// JSON parses a document, after formatting it.
func JSON(format string, args ...any) arm.Doc {
	return Must(arm.ParseDoc(fmt.Appendf(nil, format, args...)))
}

// Send makes one request, and does not wait for its operation. Body may be nil.
func (a API) Send(method string, id arm.ID, apiVersion string, body any, headers ...string) (*client.Response, error) {
	return a.Do(context.Background(), method, a.URL(id, apiVersion), body, headers...)
}

// Try makes a request, waits for its operation, and returns the error of either.
func (a API) Try(method string, id arm.ID, apiVersion string, body any, headers ...string) error {
	_, err := a.Change(context.Background(), method, a.URL(id, apiVersion), body, headers...)
	return err
}

// Get reads a resource or a page.
func (a API) Get(t testing.TB, id arm.ID, apiVersion string) arm.Doc {
	t.Helper()
	response, err := a.Send(http.MethodGet, id, apiVersion, nil)
	Check(t, err)
	return response.Body
}

// Put returns the resource as it is when the operation has ended.
func (a API) Put(t testing.TB, id arm.ID, apiVersion string, body arm.Doc) arm.Doc {
	t.Helper()
	Check(t, a.Try(http.MethodPut, id, apiVersion, body))
	return a.Get(t, id, apiVersion)
}

// Edit reads a cluster or pool, changes it, and puts it back.
func (a API) Edit(t testing.TB, id arm.ID, change func(properties arm.Doc)) arm.Doc {
	t.Helper()
	body := a.Get(t, id, AKSVersion)
	change(body.Object("properties"))
	return a.Put(t, id, AKSVersion, body)
}

// Post takes an action, and returns its first answer.
func (a API) Post(t testing.TB, id arm.ID, apiVersion string, body any) arm.Doc {
	t.Helper()
	response, err := a.Change(context.Background(), http.MethodPost, a.URL(id, apiVersion), body)
	Check(t, err)
	return response.Body
}

// Delete removes a resource.
func (a API) Delete(t testing.TB, id arm.ID, apiVersion string) {
	t.Helper()
	Check(t, a.Try(http.MethodDelete, id, apiVersion, nil))
}

var groups atomic.Int32

// LastingGroup makes a resource group in West Europe that stays until the server goes.
func (a API) LastingGroup(t testing.TB) arm.ID {
	t.Helper()
	id := arm.GroupID(a.Subscription, fmt.Sprintf("group%d", groups.Add(1)))
	a.Put(t, id, GroupVersion, arm.Doc{"location": "westeurope"})
	return id
}

// Group is LastingGroup, but the group and its clusters go when the test ends.
func (s *Server) Group(t testing.TB) arm.ID {
	t.Helper()
	id := s.LastingGroup(t)
	t.Cleanup(func() { _, _ = s.Send(http.MethodDelete, id, GroupVersion, nil) }) // it, or the server, may be gone
	return id
}

// Principal makes a client without any role, and returns its API and object id.
func (a API) Principal(t testing.TB, groups ...string) (API, string) {
	t.Helper()
	args := []string{"principal", "create", uuid.NewString(), "--output", "json"}
	for _, group := range groups {
		args = append(args, "--group", group)
	}
	created := JSON("%s", a.Aksle(t, args...))
	connection := a.Connection
	connection.ClientID, connection.Secret = created.Text("clientId"), created.Text("clientSecret")
	return Connect(t, connection), created.Text("objectId")
}

// Assign gives a principal or group the role of that name at a scope, and returns the assignment's id.
func (a API) Assign(t testing.TB, role, objectID string, scope arm.ID) arm.ID {
	t.Helper()
	address := a.URL(a.Scope().Child("providers/Microsoft.Authorization/roleDefinitions"), RoleVersion)
	named := Must(a.List(t.Context(), address+"&$filter="+url.QueryEscape("roleName eq '"+role+"'")))
	if len(named) != 1 {
		t.Fatalf("%d roles are named %q", len(named), role)
	}
	id := scope.Child("providers/Microsoft.Authorization/roleAssignments", uuid.NewString())
	a.Put(t, id, RoleVersion, JSON(`{"properties": {"roleDefinitionId": %q, "principalId": %q}}`, named[0].Text("id"), objectID))
	return id
}

// Command prepares a program with the environment that `aksle env` gives.
func (a API) Command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = a.Environ()
	return command
}

// Aksle runs one of the binary's commands, and returns its standard output.
func (a API) Aksle(t testing.TB, args ...string) string {
	t.Helper()
	return Run(t, a.Command(binary, args...))
}

// Run returns the standard output of a command that must succeed.
func Run(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return string(output)
}

// RunFailing returns all output of a command that must fail.
func RunFailing(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	output, err := command.CombinedOutput()
	if err == nil || command.ProcessState == nil {
		t.Fatalf("%s should have run and failed, but: %v\n%s", command, err, output)
	}
	return string(output)
}

// Refused fails the test unless err is ARM's error with that code, and returns it.
func Refused(t testing.TB, err error, code string) *arm.Error {
	t.Helper()
	failure := arm.AsError(err)
	if failure == nil || failure.Code != code {
		t.Fatalf("want the error %s, got: %v", code, err)
	}
	return failure
}

// Equal fails the test unless the values are the same.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains fails the test unless the text holds all the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}
