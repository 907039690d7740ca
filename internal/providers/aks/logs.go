package aks

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
	"github.com/aksle-dev/aksle/internal/providers/aks/model"
)

const maxLogLines = 10_000

var linesInvalid = arm.NewRule("log-lines", 400, "InvalidParameter", arm.Own,
	"A request for logs asks for no lines, or for over 10,000.")

// readLogs returns the last lines of each of a cluster's components. Azure has no such action.
func (s *Service) readLogs(_ context.Context, c *resource.Call) (any, error) {
	count, err := strconv.Atoi(c.Query.Get("lines"))
	if err != nil || count < 1 || count > maxLogLines {
		return nil, linesInvalid.Refuse("lines", "The parameter lines must be 1 to %d.", maxLogLines)
	}
	cluster, docs := model.ClusterOf(c.Record), []arm.Doc{}
	logs, err := s.host.Logs(cluster.Plane, cluster.RealNodes)
	for _, component := range slices.Sorted(maps.Keys(logs)) {
		lines := strings.Split(strings.TrimSuffix(logs[component], "\n"), "\n")
		docs = append(docs, arm.Doc{"component": component, "lines": lines[max(len(lines)-count, 0):]})
	}
	return arm.Doc{"value": docs}, err
}
