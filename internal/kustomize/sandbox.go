package kustomize

import (
	"context"
	"errors"
	"fmt"
	iofs "io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/aksle-dev/aksle/internal/plaintext"
	"github.com/aksle-dev/aksle/internal/sops"
)

// Bases that include each other many times over multiply a small source.
const (
	maxReads     = 100_000
	maxReadBytes = 64 << 20
)

// sandbox is the file system of one build. It checks each file as it is read.
type sandbox struct {
	// The methods that a build does not use act on an empty file system.
	filesys.FileSystem

	ctx     context.Context // Kustomize passes none, and reads are where a build can be stopped.
	ask     asker
	answers map[question]answer

	// decrypter is nil where nothing is to be decrypted. It opens the files named in sealed, as they are read.
	decrypter *sops.Decrypter
	sealed    map[string]bool

	reads, readBytes int
	refusal          error
}

func newSandbox(ctx context.Context, ask asker) *sandbox {
	return &sandbox{FileSystem: filesys.MakeFsInMemory(), ctx: ctx, ask: ask, answers: map[question]answer{}, sealed: map[string]bool{}}
}

// readable takes our own folders out of a message.
func (fs *sandbox) readable(message string) string {
	for q, a := range fs.answers {
		if a.Path != "" {
			message = strings.ReplaceAll(message, a.Path, shown(q.Name))
		}
	}
	return strings.ReplaceAll(message, mount+"/", "")
}

func (fs *sandbox) find(what ask, name string) answer {
	q := question{what, name}
	a, asked := fs.answers[q]
	if !asked {
		a = fs.ask([]question{q})[0]
		fs.answers[q] = a
	}
	// A build that has lost its parent must not pass for one of an empty folder.
	if a.Failure != "" && what != fetch && fs.refusal == nil {
		fs.refusal = errors.New(a.Failure)
	}
	return a
}

// prefetch looks at many paths in one exchange.
func (fs *sandbox) prefetch(dir string, names []string) {
	var questions []question
	for _, name := range names {
		q := question{look, path.Join(dir, name)}
		if _, asked := fs.answers[q]; !asked {
			// The empty answer also keeps a path that is named many times from being sent as often.
			questions, fs.answers[q] = append(questions, q), answer{}
		}
	}
	if len(questions) > 0 {
		for i, a := range fs.ask(questions) {
			fs.answers[questions[i]] = a
		}
	}
}

func (fs *sandbox) override(name string, data []byte) {
	fs.answers[question{look, name}] = answer{IsFile: true, Data: data}
}

func (fs *sandbox) content(name string) ([]byte, bool) {
	a := fs.find(look, path.Clean(name))
	return a.Data, a.IsFile
}

func (fs *sandbox) IsDir(name string) bool { return fs.find(look, path.Clean(name)).IsDir }

func (fs *sandbox) Exists(name string) bool {
	_, isFile := fs.content(name)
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
	if fs.refusal == nil {
		var err error
		if data, err = fs.admit(name, data); err != nil {
			fs.refusal = fmt.Errorf("%s: %w", name, err)
		}
	}
	if fs.refusal != nil {
		return nil, fs.refusal
	}
	return data, nil
}

// admit returns a file as kustomize may see it.
func (fs *sandbox) admit(name string, data []byte) (_ []byte, err error) {
	fs.reads++
	fs.readBytes += len(data)
	if fs.reads > maxReads || fs.readBytes > maxReadBytes {
		return nil, fmt.Errorf("the build reads too much: the limits are %d files and %d bytes", maxReads, maxReadBytes)
	}
	if err := fs.ctx.Err(); err != nil {
		return nil, err
	}
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
	if isKustomization || isManifest(name) {
		data = plaintext.Clean(data)
	}
	if fs.sealed[name] && fs.decrypter != nil {
		if data, err = fs.decrypter.File(name, data); err != nil {
			return nil, fmt.Errorf("decrypt it: %w", err)
		}
	}
	if err := checkAliases(data); err != nil || !isKustomization {
		return data, err
	}
	return fs.admitKustomization(path.Dir(name), data)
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

// manifestsBelow lists YAML files, and in place of its files each folder that has a kustomization.
func (fs *sandbox) manifestsBelow(top, dir string) (found []string) {
	for _, name := range fs.find(list, path.Join(top, dir)).Names {
		isDir := strings.HasSuffix(name, "/")
		if name = path.Join(dir, name); !isDir {
			if isManifest(name) {
				found = append(found, "./"+name)
			}
		} else if _, ok := fs.kustomizationFile(path.Join(top, name)); ok {
			found = append(found, "./"+name)
		} else {
			found = append(found, fs.manifestsBelow(top, name)...)
		}
	}
	return found
}
