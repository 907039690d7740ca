package arm

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Error is the one error type that goes on the wire.
type Error struct {
	Status     int           `json:"-"`
	Rule       string        `json:"-"`
	RetryAfter time.Duration `json:"-"` // of a 429
	Code       string        `json:"code"`
	Message    string        `json:"message"`
	Subcode    string        `json:"subcode,omitempty"`
	Target     string        `json:"target,omitempty"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf makes an error that no declared rule stands behind.
func Errorf(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: Shorten(fmt.Sprintf(format, args...), maxErrorText)}
}

// Errors quote requests, and are logged and stored.
const maxErrorText = 4000

// Shorten cuts text to a number of bytes.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Invalid refuses the value of a field.
func Invalid(target, format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, "InvalidParameter", format, args...).At(target)
}

// At names the offending field.
func (e *Error) At(target string) *Error {
	e.Target = Shorten(target, maxErrorText)
	return e
}

// AsError returns the Error in err's chain, or nil.
func AsError(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return e
}

// Confidence says how sure we are that Azure answers with a rule's code.
type Confidence string

// The levels of confidence, from the strongest.
const (
	Recorded Confidence = "recorded" // seen in recorded traffic
	Reported Confidence = "reported" // quoted in a public report or by Microsoft
	Inferred Confidence = "inferred" // the refusal is documented; the code is our best guess
)

// Rule is one thing that Azure refuses.
type Rule struct {
	ID         string
	Status     int // 200 where the error arrives in the operation's poll
	Code       string
	Subcode    string
	Confidence Confidence
	Situation  string
}

var rules []*Rule

// NewRule declares a rule. It is meant for package-level variables.
func NewRule(id string, status int, code string, confidence Confidence, situation string) *Rule {
	rule := &Rule{ID: id, Status: status, Code: code, Confidence: confidence, Situation: situation}
	rules = append(rules, rule)
	return rule
}

// WithSubcode completes a declaration.
func (r *Rule) WithSubcode(subcode string) *Rule {
	r.Subcode = subcode
	return r
}

// Rules returns the rules of all linked packages.
func Rules() []*Rule { return slices.Clone(rules) }

// Refuse reports that the field at target breaks the rule. Target may be empty.
func (r *Rule) Refuse(target, format string, args ...any) *Error {
	e := Errorf(r.Status, r.Code, format, args...).At(target)
	e.Rule, e.Subcode = r.ID, r.Subcode
	return e
}

var (
	groupMissing    = NewRule("rg-missing", 404, "ResourceGroupNotFound", Recorded, "The resource group does not exist.")
	resourceMissing = NewRule("resource-missing", 404, "ResourceNotFound", Recorded, "The resource, or its parent, does not exist.")
)

// NotFound reports a missing group or resource.
func NotFound(id ID) *Error {
	if id.Type() == GroupType {
		return groupMissing.Refuse("", "There is no resource group %q.", id.Name())
	}
	if id.Group() == "" {
		return resourceMissing.Refuse("", "There is no %s named %q.", id.Type(), id.Name())
	}
	return resourceMissing.Refuse("", "There is no %s named %q in resource group %q.", id.Type(), id.Name(), id.Group())
}
