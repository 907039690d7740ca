package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"github.com/aksle-dev/aksle/internal/pki"
)

// cgroupList, in a node's folder, names its cgroups from before they exist, so that they are found after a crash.
// Its first line identifies the folder. So a copy of a data folder does not take the original's cgroups for its own.
const cgroupList = "cgroups"

func identityOf(dir string) (string, error) {
	var stat unix.Stat_t
	err := unix.Stat(dir, &stat)
	return fmt.Sprintf("folder %d:%d", stat.Dev, stat.Ino), err
}

func recordCgroups(dir string, cgroups []cgroup) error {
	text, err := identityOf(dir)
	if err != nil {
		return err
	}
	for _, c := range cgroups {
		text += "\n" + c.Path
	}
	return pki.WriteFile(filepath.Join(dir, cgroupList), []byte(text))
}

// isNodeCgroup reports whether planCgroups could have made a path.
func isNodeCgroup(path string) bool {
	bootID, named := strings.CutPrefix(filepath.Base(path), cgroupPrefix)
	return named && uuid.Validate(bootID) == nil && path == filepath.Clean(path) && strings.HasPrefix(path, cgroupRoot+"/")
}

// Release removes what the node whose folder is dir has left on the host. The node must have been ended.
// Its namespaces have no names, and its mounts and firewall rules lie within them, so all of those ended with it.
func Release(dir string) error {
	list := filepath.Join(dir, cgroupList)
	content, err := os.ReadFile(list)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	identity, identityErr := identityOf(dir)
	if err = errors.Join(err, identityErr); err != nil {
		return err
	}
	lines := strings.Split(string(content), "\n")
	own := lines[0] == identity
	paths := slices.DeleteFunc(lines, func(line string) bool { return !isNodeCgroup(line) })
	if len(paths) == 0 {
		return nil // the file is somebody else's
	}
	// The folder was copied or moved. Only in the first case can the cgroups be in use.
	inUse := !own && slices.ContainsFunc(paths, func(path string) bool { return len(cgroup{Path: path}.pids()) > 0 })
	for _, path := range paths {
		if !inUse {
			err = errors.Join(err, removeCgroup(path))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(list)
}
