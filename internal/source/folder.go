package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// neverRead are the files of a working tree that no commit should hold. Terraform writes them while a rehearsal runs.
const neverRead = ".git\n.terraform/\n.terraform.*\n*.tfstate\n*.tfstate.*\n"

// workingTree reads a mapped folder as the next commit would have it: without what Git ignores, and without links.
type workingTree struct {
	files fs.FS
	// below is the part that is wanted. The ignore rules of the folders above it count too.
	below string
	// tracked holds the files that Git knows, which no rule ignores, and their folders.
	tracked map[string]bool
	never   gitignore.Matcher
	tree    *treeBuilder
}

func (r route) readFolder(tree *treeBuilder) error {
	root, err := os.OpenRoot(r.folder)
	if err != nil {
		return fmt.Errorf("read the mapped folder: %w", withoutPath(err))
	}
	defer root.Close()
	w := workingTree{
		files: root.FS(), below: path.Clean("./" + strings.TrimSuffix(r.rest, ".git")), tracked: trackedFiles(r.folder), tree: tree,
		never: sourceignore.NewMatcher(sourceignore.ReadPatterns(strings.NewReader(neverRead), nil)),
	}
	excluded, _ := fs.ReadFile(w.files, ".git/info/exclude") // It need not exist.
	if err := w.walk(".", ignoreRules(excluded, nil)); err != nil {
		return fmt.Errorf("read the mapped folder: %w", err)
	}
	if len(tree.files) == 0 {
		return fmt.Errorf("the mapped folder has no files at %s", w.below)
	}
	return nil
}

// fetchFolder gives a mapped folder the form of a source's revision.
func (r route) fetchFolder(tree *treeBuilder, finish func(), known *Artifact) (*Artifact, error) {
	if err := r.readFolder(tree); err != nil {
		return nil, err
	}
	finish()
	// Clients expect the length of a commit's hash.
	revision := fmt.Sprintf("local@sha1:%.40s", strings.TrimPrefix(tree.files.Digest(), "sha256:"))
	if known != nil && known.Revision == revision {
		return known, nil
	}
	return tree.finish(revision), nil
}

func (w workingTree) walk(dir string, rules []gitignore.Pattern) error {
	entries, err := fs.ReadDir(w.files, dir)
	if err != nil {
		return err
	}
	own, _ := fs.ReadFile(w.files, path.Join(dir, ".gitignore")) // It need not exist.
	rules = slices.Concat(rules, ignoreRules(own, segmentsOf(dir)))
	ignored := sourceignore.NewMatcher(rules)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch segments := segmentsOf(name); {
		case !isWithin(name, w.below) && !isWithin(w.below, name):
		case w.never.Match(segments, entry.IsDir()), !w.tracked[name] && ignored.Match(segments, entry.IsDir()):
		case entry.IsDir():
			if err = w.tree.count(); err == nil {
				err = w.walk(name, rules)
			}
		case entry.Type().IsRegular() && name != w.below:
			err = w.add(name)
		}
		// An editor's temporary file may go between the listing and the read.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (w workingTree) add(name string) error {
	file, err := w.files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return w.tree.add(strings.TrimPrefix(name, w.below+"/"), file)
}

// trackedFiles is empty for a folder that is not the top of a checkout.
func trackedFiles(folder string) map[string]bool {
	tracked, gitDir := map[string]bool{}, filepath.Join(folder, ".git")
	// In a linked worktree or a submodule, .git is a file that names the real place.
	if pointer, err := os.ReadFile(gitDir); err == nil {
		if gitDir = strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:")); !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(folder, gitDir)
		}
	}
	file, err := os.Open(filepath.Join(gitDir, "index"))
	if err != nil {
		return tracked
	}
	defer file.Close()
	var staged index.Index
	_ = index.NewDecoder(file).Decode(&staged) // The entries come before the extensions, some of which it does not know.
	for _, entry := range staged.Entries {
		for name := entry.Name; name != "." && !tracked[name]; name = path.Dir(name) {
			tracked[name] = true
		}
	}
	return tracked
}

// withoutPath keeps the host's paths from those who read a source's status.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
