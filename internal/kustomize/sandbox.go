package kustomize

import (
	"context"
	"fmt"
	iofs "io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/source"
)

// mount is where kustomize finds the source. It is not the root, so that a
// path which climbs out is seen to.
const mount = "/.source"

// Bases that include each other many times over multiply a small source.
const (
	maxReads     = 100_000
	maxReadBytes = 64 << 20
)

// sandbox is the file system of one build. It checks each file as it is read.
type sandbox struct {
	// The methods that a build does not use act on an empty file system.
	filesys.FileSystem

	ctx       context.Context // Kustomize passes none, and reads are where a build can be stopped.
	files     source.Tree
	dirs      map[string]bool
	overrides map[string][]byte

	reads, readBytes int
	refusal          error
}

func newSandbox(ctx context.Context, files source.Tree) *sandbox {
	fs := &sandbox{
		FileSystem: filesys.MakeFsInMemory(), ctx: ctx, files: files,
		dirs: map[string]bool{mount: true}, overrides: map[string][]byte{},
	}
	for name := range files {
		for dir := path.Dir(path.Join(mount, name)); !fs.dirs[dir] && dir != "/"; dir = path.Dir(dir) {
			fs.dirs[dir] = true
		}
	}
	return fs
}

func relative(name string) string { return strings.TrimPrefix(name, mount+"/") }

func (fs *sandbox) content(name string) ([]byte, bool) {
	if data, ok := fs.overrides[name]; ok {
		return data, true
	}
	data, ok := fs.files[relative(name)]
	return data, ok
}

func (fs *sandbox) IsDir(name string) bool { return fs.dirs[path.Clean(name)] }

func (fs *sandbox) Exists(name string) bool {
	_, isFile := fs.content(path.Clean(name))
	return isFile || fs.IsDir(name)
}

func (fs *sandbox) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(name)
	switch {
	case fs.IsDir(name):
		return filesys.ConfirmedDir(name), "", nil
	case fs.Exists(name):
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	}
	return "", "", &iofs.PathError{Op: "find", Path: name, Err: iofs.ErrNotExist}
}

func (fs *sandbox) ReadFile(name string) ([]byte, error) {
	name = path.Clean(name)
	data, ok := fs.content(name)
	if !ok {
		return nil, &iofs.PathError{Op: "read", Path: name, Err: iofs.ErrNotExist}
	}
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
	if isKustomization || isManifest(name) {
		data = plaintext.Clean(data)
	}
	if fs.refusal == nil {
		if err := fs.check(name, data, isKustomization); err != nil {
			fs.refusal = fmt.Errorf("%s: %w", name, err)
		}
	}
	return data, fs.refusal
}

func (fs *sandbox) check(name string, data []byte, isKustomization bool) error {
	fs.reads++
	fs.readBytes += len(data)
	if fs.reads > maxReads || fs.readBytes > maxReadBytes {
		return fmt.Errorf("the build reads too much: the limits are %d files and %d bytes", maxReads, maxReadBytes)
	}
	if err := fs.ctx.Err(); err != nil {
		return err
	}
	if err := checkAliases(data); err != nil {
		return err
	}
	if isKustomization {
		return fs.checkKustomization(path.Dir(name), data)
	}
	return nil
}

func isManifest(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

func (fs *sandbox) kustomizationFile(dir string) (string, bool) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, ok := fs.content(path.Join(dir, name)); ok {
			return path.Join(dir, name), true
		}
	}
	return "", false
}

// manifestsBelow lists YAML files, and in place of its files each folder that
// has a kustomization.
func (fs *sandbox) manifestsBelow(dir string) []string {
	var found []string
	for _, name := range fs.files.Names() {
		rest, below := strings.CutPrefix(path.Join(mount, name), dir+"/")
		if !below {
			continue
		}
		entry := ""
		if isManifest(rest) {
			entry = rest
		}
		for parent := path.Dir(rest); parent != "."; parent = path.Dir(parent) {
			if _, ok := fs.kustomizationFile(path.Join(dir, parent)); ok {
				entry = parent
			}
		}
		if entry != "" {
			found = append(found, "./"+entry)
		}
	}
	return slices.Compact(found)
}
