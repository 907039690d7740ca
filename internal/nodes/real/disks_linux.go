package real

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/aksle-dev/aksle/internal/nodes/machine"
)

// folders gives each volume and snapshot a folder in dir, which all of the cluster's nodes see.
// Pods fill them and the server is root, so it reaches them only through an os.Root, which no link leads out of.
type folders struct{ dir string }

// Source implements cloud.Disks.
func (folders) Source(_, name string) corev1.PersistentVolumeSource {
	return corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: filepath.Join(machine.VolumesPath, name)}}
}

func (f folders) open(names ...string) (*os.Root, error) {
	for _, name := range names {
		if strings.Contains(name, "/") || strings.HasPrefix(name, ".") {
			return nil, fmt.Errorf("real nodes have no volume or snapshot %q", name)
		}
	}
	if err := os.MkdirAll(f.dir, 0o755); err != nil {
		return nil, err
	}
	return os.OpenRoot(f.dir)
}

// Discard implements cloud.Disks.
func (f folders) Discard(name string) error {
	root, err := f.open(name)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(name)
}

// Make implements cloud.Disks. A folder gets its name only when it is whole.
func (f folders) Make(name, from string) error {
	root, err := f.open(name, from)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Lstat(name); err == nil {
		return nil
	}
	partial := "." + name
	// The kubelet does not apply fsGroup to such a volume, so any user may write. The folders above keep the host's users out.
	if err := errors.Join(root.RemoveAll(partial), root.Mkdir(partial, 0o755), root.Chmod(partial, 0o777)); err != nil {
		return err
	}
	if from != "" {
		if err := copyFolder(root, from, partial); err != nil {
			return errors.Join(fmt.Errorf("copy %s: %w", from, err), root.RemoveAll(partial))
		}
	}
	return root.Rename(partial, name)
}

// copyFolder keeps owners, modes and links, on which a database insists. Sockets, pipes and devices are left out.
func copyFolder(root *os.Root, from, to string) error {
	source, err := root.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return fs.WalkDir(source.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = copyEntry(source, path, root, filepath.Join(to, path))
		}
		if errors.Is(err, fs.ErrNotExist) { // its pod is still at work
			return nil
		}
		return err
	})
}

func copyEntry(source *os.Root, from string, target *os.Root, to string) error {
	info, err := source.Lstat(from)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	own := func() error { return target.Lchown(to, int(owner.Uid), int(owner.Gid)) }
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		destination, err := source.Readlink(from)
		if err != nil {
			return err
		}
		return errors.Join(target.Symlink(destination, to), own())
	case fs.ModeDir:
		err = target.MkdirAll(to, 0o700)
	case 0:
		err = copyFile(source, from, target, to)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(own(), target.Chmod(to, info.Mode()), target.Chtimes(to, time.Time{}, info.ModTime()))
}

func copyFile(source *os.Root, from string, target *os.Root, to string) error {
	in, err := source.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return err
	}
	defer in.Close()
	if info, err := in.Stat(); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, fs.ErrNotExist)
	}
	out, err := target.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
