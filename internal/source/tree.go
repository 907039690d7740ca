package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/aksle-dev/aksle/internal/plaintext"
)

// Tree holds files by their clean, slash-separated, relative path.
type Tree map[string][]byte

// Names lists the files in order.
func (t Tree) Names() []string { return slices.Sorted(maps.Keys(t)) }

// Sub returns the files below dir, named relative to it.
func (t Tree) Sub(dir string) Tree {
	if dir == "." {
		return maps.Clone(t)
	}
	sub := Tree{}
	for name, data := range t {
		if rest, ok := strings.CutPrefix(name, dir+"/"); ok {
			sub[rest] = data
		}
	}
	return sub
}

// Digest identifies the names and contents of the files.
func (t Tree) Digest() string {
	hash := sha256.New()
	for _, name := range t.Names() {
		hash.Write(fmt.Appendf(nil, "%q %d\n", name, len(t[name])))
		hash.Write(t[name])
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// CleanPath turns a path as a user writes it ("./apps/", "/apps", "") into the
// form that a Tree uses, and refuses one that climbs out of the tree.
func CleanPath(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if clean == ".." || strings.HasPrefix(clean, "../") {
		return "", fmt.Errorf("path %q leads out of the source", name)
	}
	return clean, nil
}

// treeBuilder collects a Tree within a Fetcher's caps. It drops symbolic links, as Flux does.
type treeBuilder struct {
	fetcher Fetcher
	files   Tree
	entries int
	bytes   int64
	// only, if set, lists the folders to keep.
	only []string
	// submodules holds the commit of each that has been seen and not yet fetched, and modules counts those fetched.
	submodules map[string]string
	modules    int
}

func (f Fetcher) newTree() *treeBuilder {
	return &treeBuilder{fetcher: f, files: Tree{}}
}

func (b *treeBuilder) count() error {
	if b.entries++; b.entries > b.fetcher.maxFiles() {
		return b.fetcher.errTooManyFiles()
	}
	return nil
}

// wants reports whether a file or folder lies in, or leads to, one of the folders to keep.
func (b *treeBuilder) wants(name string) bool {
	return len(b.only) == 0 || name == ".gitmodules" ||
		slices.ContainsFunc(b.only, func(kept string) bool { return isWithin(name, kept) || isWithin(kept, name) })
}

func isWithin(name, dir string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }

func segmentsOf(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}

func ignoreRules(file []byte, dir []string) []gitignore.Pattern {
	return sourceignore.ReadPatterns(bytes.NewReader(plaintext.Clean(file)), dir)
}

func (b *treeBuilder) add(name string, content io.Reader) error {
	name, err := CleanPath(name)
	if err != nil {
		return err
	}
	if !b.wants(name) {
		return nil
	}
	if err := b.count(); err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(content, b.fetcher.maxBytes()-b.bytes+1))
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	if b.bytes += int64(len(data)); b.bytes > b.fetcher.maxBytes() {
		return b.fetcher.errTooManyBytes()
	}
	b.files[name] = data
	return nil
}

func (b *treeBuilder) untar(archive io.Reader) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return fmt.Errorf("the content is not a gzipped tar archive: %w", err)
	}
	entries := tar.NewReader(b.fetcher.capped(unzipped))
	for {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("read the archive: %w", err)
		case header.Typeflag == tar.TypeReg:
			err = b.add(header.Name, entries)
		case header.Typeflag == tar.TypeLink:
			err = b.add(header.Name, bytes.NewReader(b.files[path.Clean(header.Linkname)]))
		default:
			err = b.count()
		}
		if err != nil {
			return err
		}
	}
}

// exclude drops what Flux's ignore rules name. Given rules replace the defaults.
func (b *treeBuilder) exclude(rules *string) {
	patterns := sourceignore.VCSPatterns(nil)
	var own []gitignore.Pattern
	for _, name := range b.files.Names() {
		if path.Base(name) == sourceignore.IgnoreFile {
			own = append(own, ignoreRules(b.files[name], segmentsOf(path.Dir(name)))...)
		}
	}
	if rules != nil {
		own = append(own, sourceignore.ReadPatterns(strings.NewReader(*rules), nil)...)
	} else {
		patterns = append(patterns, sourceignore.DefaultPatterns(nil)...)
	}
	matcher := sourceignore.NewMatcher(append(patterns, own...))
	ignored := func(name string) bool { return matcher.Match(strings.Split(name, "/"), false) }
	maps.DeleteFunc(b.files, func(name string, _ []byte) bool { return ignored(name) })
}

func (b *treeBuilder) finish(revision string) *Artifact {
	return &Artifact{Revision: revision, Files: b.files}
}

// Inclusion is a part of another artifact, and where it goes.
type Inclusion struct {
	Artifact *Artifact
	From, To string
}

// Include returns an artifact with parts of others copied into it.
func (f Fetcher) Include(into *Artifact, parts []Inclusion) (*Artifact, error) {
	if len(parts) == 0 {
		return into, nil
	}
	files := maps.Clone(into.Files)
	for _, part := range parts {
		from, fromErr := CleanPath(part.From)
		to, toErr := CleanPath(part.To)
		if err := errors.Join(fromErr, toErr); err != nil {
			return nil, err
		}
		copied := part.Artifact.Files.Sub(from)
		if data, isFile := part.Artifact.Files[from]; isFile {
			copied = Tree{".": data}
		}
		if len(copied) == 0 {
			return nil, fmt.Errorf("the included repository has nothing at %s", from)
		}
		for name, data := range copied {
			files[path.Join(to, name)] = data
		}
		if err := f.CheckSize(files); err != nil {
			return nil, err
		}
	}
	return &Artifact{Revision: into.Revision, Files: files}, nil
}

// CheckSize holds trees that are used together to the caps of one source.
func (f Fetcher) CheckSize(trees ...Tree) error {
	var files int
	var size int64
	for _, tree := range trees {
		files += len(tree)
		for _, data := range tree {
			size += int64(len(data))
		}
	}
	if files > f.maxFiles() {
		return f.errTooManyFiles()
	}
	if size > f.maxBytes() {
		return f.errTooManyBytes()
	}
	return nil
}
