package aks

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/controlplane"
)

const maxLogLines = 10_000

// readLogs returns the last lines of each of a cluster's components. Azure has no such action.
func (s *Service) readLogs(_ context.Context, c *resource.Call) (any, error) {
	count, err := strconv.Atoi(c.Query.Get("lines"))
	if err != nil || count < 1 || count > maxLogLines {
		return nil, arm.Invalid("lines", "The parameter lines must be 1 to %d.", maxLogLines)
	}
	state, logs := clusterOf(c.Record), []arm.Doc{}
	for _, read := range []func(string) (map[string]string, error){controlplane.Logs, s.provider(state.RealNodes).Logs} {
		contents, err := read(s.host.dir(state.Plane))
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(contents)) {
			lines := strings.Split(strings.TrimSuffix(contents[name], "\n"), "\n")
			logs = append(logs, arm.Doc{"component": name, "lines": lines[max(len(lines)-count, 0):]})
		}
	}
	return arm.Doc{"value": logs}, nil
}
