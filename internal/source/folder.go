package source

import (
	"cmp"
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
	// mapped is the operator's folder within the checkout, and below the part of it that is wanted.
	mapped, below string
	// tracked holds the files that Git knows, which no rule ignores, and their folders.
	tracked map[string]bool
	never   gitignore.Matcher
	tree    *treeBuilder
}

func (r route) readFolder(tree *treeBuilder) error {
	top, gitDir := checkoutOf(r.folder)
	root, err := os.OpenRoot(top)
	if err != nil {
		return fmt.Errorf("read the mapped folder: %w", withoutPath(err))
	}
	defer root.Close()
	mapped, rest := path.Clean("./"+strings.TrimPrefix(r.folder, top)), path.Clean("./"+strings.TrimSuffix(r.rest, ".git"))
	w := workingTree{
		files: root.FS(), mapped: mapped, below: path.Join(mapped, rest), tracked: trackedFiles(gitDir), tree: tree,
		never: sourceignore.NewMatcher(sourceignore.ReadPatterns(strings.NewReader(neverRead), nil)),
	}
	if err := w.walk(".", ignoreRules(excludeFile(gitDir), nil)); err != nil {
		return fmt.Errorf("read the mapped folder: %w", err)
	}
	if len(tree.files) == 0 {
		return fmt.Errorf("the mapped folder has no files at %s", rest)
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
		case isWithin(w.mapped, name) && ignored.Match(segments, true):
			// The operator has named a folder that is no part of the checkout, so its rules do not hold there.
			err = w.walk(name, nil)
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

// checkoutOf finds the top of the checkout that holds a folder, and Git's own folder. Outside one, they are the folder and "".
func checkoutOf(folder string) (top, gitDir string) {
	for top = folder; top != filepath.Dir(top); top = filepath.Dir(top) {
		gitDir = filepath.Join(top, ".git")
		if _, err := os.Stat(gitDir); err == nil {
			// In a linked worktree or a submodule, .git is a file that names the real place.
			return top, cmp.Or(pointedTo(gitDir), gitDir)
		}
	}
	return folder, ""
}

// pointedTo reads one of Git's files that hold a path, or returns "".
func pointedTo(file string) string {
	content, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(content), "gitdir:"))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

func excludeFile(gitDir string) []byte {
	if gitDir == "" {
		return nil
	}
	common := cmp.Or(pointedTo(filepath.Join(gitDir, "commondir")), gitDir)
	content, _ := os.ReadFile(filepath.Join(common, "info", "exclude")) // It need not exist.
	return content
}

func trackedFiles(gitDir string) map[string]bool {
	tracked := map[string]bool{}
	if gitDir == "" {
		return tracked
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
