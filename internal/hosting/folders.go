package hosting

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"github.com/aksle-dev/aksle/internal/controlplane"
	"github.com/aksle-dev/aksle/internal/nodes"
)

func (h *Host) folder(plane string) string { return filepath.Join(h.Dir, plane) }

// Destroy ends a control plane, and leaves nothing of it on this machine.
func (h *Host) Destroy(plane string) error {
	if uuid.Validate(plane) != nil { // the empty name would be all folders
		return fmt.Errorf("%q is not the name of a control plane", plane)
	}
	h.Halt(plane)
	h.locked(func() { delete(h.slots, plane) })
	for _, provider := range []nodes.Provider{h.Nodes, h.RealNodes} {
		if provider == nil {
			continue
		}
		if err := provider.Destroy(h.folder(plane)); err != nil {
			return err
		}
	}
	return os.RemoveAll(h.folder(plane))
}

// Sweep removes the folders of control planes that were deleted, or taken over, while this server was away.
// Whatever else someone keeps there stays.
func (h *Host) Sweep(keep map[string]bool) error {
	entries, err := os.ReadDir(h.Dir)
	for _, entry := range entries {
		if !keep[entry.Name()] && h.isPlaneFolder(entry) {
			err = errors.Join(err, h.Destroy(entry.Name()))
		}
	}
	return err
}

// isPlaneFolder knows one by its name, and by what a control plane makes first and leaves last.
func (h *Host) isPlaneFolder(entry fs.DirEntry) bool {
	if uuid.Validate(entry.Name()) != nil || !entry.IsDir() {
		return false
	}
	content, err := os.ReadDir(h.folder(entry.Name()))
	return err == nil && (len(content) == 0 || slices.ContainsFunc(content, func(e fs.DirEntry) bool {
		return e.Name() == "run" || e.Name() == controlplane.APIServer+".log"
	}))
}

// Logs returns the log of each of a control plane's components and nodes.
func (h *Host) Logs(plane string, realNodes bool) (map[string]string, error) {
	logs, err := controlplane.Logs(h.folder(plane))
	if err != nil {
		return nil, err
	}
	ofNodes, err := h.Provider(realNodes).Logs(h.folder(plane))
	all := map[string]string{}
	maps.Copy(all, logs)
	maps.Copy(all, ofNodes)
	return all, err
}
