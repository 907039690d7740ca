//go:build conformance

package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

type ruleCase struct {
	ID          string
	GroupExists *bool `json:"resource_group_exists"`
	Steps       []struct {
		Method, Path string
		APIVersion   string `json:"api_version"`
		Body         arm.Doc
		Headers      map[string]string
		Wait         *bool
		Expect       struct {
			Status                           int
			AlsoStatus                       []int  `json:"also_status"`
			LikelyCode                       string `json:"likely_code"`
			Code, Subcode, Target, Operation string
		}
	}
}

func TestCases(t *testing.T) {
	// Nothing listens at the Git URL: a configuration is accepted whether or not its source can be fetched.
	filled := strings.NewReplacer("{v0}", "1.37.2", "{v1}", "1.36.5", "{v2}", "1.35.8", "{git_url}", "http://127.0.0.1:1/repository.git").
		Replace(string(material(t, "azure/cases.json")))
	var cases []ruleCase
	h.Check(t, json.Unmarshal([]byte(filled), &cases))
	var passed atomic.Int32
	t.Cleanup(func() { fmt.Printf("cases answered as Azure does: %d of %d\n", passed.Load(), len(cases)) })
	for _, c := range cases {
		t.Run(c.ID, func(t *testing.T) {
			t.Parallel()
			c.run(t)
			passed.Add(1)
		})
	}
}

func (c ruleCase) run(t *testing.T) {
	s := shared(t)
	for _, step := range c.Steps {
		if step.Wait != nil {
			s = slow(t)
		}
	}
	group := arm.GroupID(s.Subscription, "absent")
	if c.GroupExists == nil || *c.GroupExists {
		group = s.Group(t)
	}
	for i, step := range c.Steps {
		var headers []string
		for name, value := range step.Headers {
			headers = append(headers, name+": "+value)
		}
		var body any
		if step.Body != nil {
			body = step.Body
		}
		address := strings.TrimSuffix(s.URL(group+arm.ID(step.Path), step.APIVersion), "?api-version=")
		response, err := s.Do(t.Context(), step.Method, address, body, headers...)
		want := step.Expect
		if i < len(c.Steps)-1 || want.Status < http.StatusBadRequest {
			h.Check(t, err)
			h.Equal(t, "status", response.Status, cmp.Or(want.Status, response.Status))
			if step.Wait == nil {
				h.Check(t, s.Wait(t.Context(), response))
			}
			continue
		}
		got := arm.AsError(err)
		if got == nil || got.Status != want.Status && !slices.Contains(want.AlsoStatus, got.Status) {
			t.Fatalf("want status %d, got: %v", want.Status, err)
		}
		h.Equal(t, "code, subcode and target of: "+got.Message, []string{got.Code, got.Subcode, got.Target},
			[]string{cmp.Or(want.Code, want.LikelyCode, got.Code), cmp.Or(want.Subcode, got.Subcode), cmp.Or(want.Target, got.Target)})
	}
}
