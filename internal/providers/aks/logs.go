package aks

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const maxLogLines = 10_000

// readLogs returns the last lines of each of a cluster's components. Azure has no such action.
func (s *Service) readLogs(_ context.Context, c *resource.Call) (any, error) {
	count, err := strconv.Atoi(c.Query.Get("lines"))
	if err != nil || count < 1 || count > maxLogLines {
		return nil, arm.Invalid("lines", "The parameter lines must be 1 to %d.", maxLogLines)
	}
	dir, logs := os.DirFS(s.host.dir(clusterOf(c.Record).Plane)), []arm.Doc{}
	for _, pattern := range []string{"*.log", "*/*/*.log"} {
		names, _ := fs.Glob(dir, pattern) // the patterns are valid
		for _, name := range names {
			content, err := fs.ReadFile(dir, name) // rotated at 8 MiB
			if err != nil {
				continue // its node has just gone
			}
			lines := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
			logs = append(logs, arm.Doc{"component": strings.TrimSuffix(filepath.ToSlash(name), ".log"), "lines": lines[max(len(lines)-count, 0):]})
		}
	}
	return arm.Doc{"value": logs}, nil
}
