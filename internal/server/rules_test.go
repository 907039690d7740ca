package server

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
)

// A test of a rule names its id in a file that asks which rule refused.
var asksForTheRule = regexp.MustCompile(`ExpectRules?\(|RefusedBy\(|Aksle-Rule|\.Rule\b`)

// This package links every rule.
func TestEveryRuleHasATest(t *testing.T) {
	var tests strings.Builder
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		if asksForTheRule.Match(source) {
			tests.Write(source)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range arm.Rules() {
		if !strings.Contains(tests.String(), strconv.Quote(rule.ID)) {
			t.Errorf("no test expects the rule %s: %s", rule.ID, rule.Situation)
		}
	}
}
