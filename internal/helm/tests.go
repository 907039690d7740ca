package helm

import (
	"cmp"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/action"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
)

// TestFilter chooses a release's tests by name. The zero value chooses all.
type TestFilter struct{ Only, Except []string }

// Tests returns the revision's test hooks that the filter chooses, each with its last run.
func (r *Revision) Tests(filter TestFilter) []*releasev1.Hook {
	return slices.DeleteFunc(slices.Clone(r.Hooks), func(hook *releasev1.Hook) bool {
		return hook == nil || !slices.Contains(hook.Events, releasev1.HookTest) || slices.Contains(filter.Except, hook.Name) ||
			len(filter.Only) > 0 && !slices.Contains(filter.Only, hook.Name)
	})
}

// Tested reports whether the chosen tests have come to a verdict, and which one has failed. Helm stops at the first that does.
func (r *Revision) Tested(filter TestFilter) (done bool, failure error) {
	done = true
	for _, hook := range r.Tests(filter) {
		if hook.LastRun.Phase == releasev1.HookPhaseFailed {
			return true, fmt.Errorf("%s %s has failed, or did not complete in time", hook.Kind, hook.Name)
		}
		done = done && hook.LastRun.Phase == releasev1.HookPhaseSucceeded
	}
	return done, nil
}

func (r Release) test(config *action.Configuration, o Options) error {
	tests := action.NewReleaseTesting(config)
	tests.Namespace, tests.Timeout = r.Namespace, o.timeout()
	tests.Filters = map[string][]string{action.IncludeNameFilter: o.Tests.Only, action.ExcludeNameFilter: o.Tests.Except}
	_, cleanUp, err := tests.Run(r.Name)
	return cmp.Or(err, cleanUp())
}
