package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// treeBuilder collects a Tree within a Fetcher's caps.
type treeBuilder struct {
	fetcher Fetcher
	files   Tree
	links   map[string]string
	entries int
	bytes   int64
}

func (f Fetcher) newTree() *treeBuilder {
	return &treeBuilder{fetcher: f, files: Tree{}, links: map[string]string{}}
}

func (b *treeBuilder) count() error {
	if b.entries++; b.entries > b.fetcher.maxFiles() {
		return b.fetcher.errTooManyFiles()
	}
	return nil
}

func (b *treeBuilder) add(name string, content io.Reader) error {
	name, err := CleanPath(name)
	if err != nil {
		return err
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

func (b *treeBuilder) link(name, target string) error {
	name, err := CleanPath(name)
	if err != nil {
		return err
	}
	b.links[name] = target
	return b.count()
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
		case header.FileInfo().Mode()&fs.ModeSymlink != 0:
			err = b.link(header.Name, header.Linkname)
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
		if segments := strings.Split(name, "/"); path.Base(name) == sourceignore.IgnoreFile {
			own = append(own, sourceignore.ReadPatterns(bytes.NewReader(plaintext.Clean(b.files[name])), segments[:len(segments)-1])...)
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
	maps.DeleteFunc(b.links, func(name, _ string) bool { return ignored(name) })
}

// finish replaces each link by a copy of what it points to.
func (b *treeBuilder) finish(revision string) (*Artifact, error) {
	real := maps.Clone(b.files)
	for _, name := range slices.Sorted(maps.Keys(b.links)) {
		target, err := b.follow(name)
		if err != nil {
			return nil, err
		}
		copies := real.Sub(target)
		if data, isFile := real[target]; isFile {
			copies = Tree{".": data}
		}
		for rest, data := range copies {
			if err := b.add(path.Join(name, rest), bytes.NewReader(data)); err != nil {
				return nil, err
			}
		}
	}
	return &Artifact{Revision: revision, Files: b.files}, nil
}

func (b *treeBuilder) follow(link string) (string, error) {
	const maxHops = 16
	name := link
	for range maxHops {
		target, isLink := b.links[name]
		if !isLink {
			return name, nil
		}
		next, err := CleanPath(path.Join(path.Dir(name), target))
		if err != nil || path.IsAbs(target) {
			return "", fmt.Errorf("link %s leads out of the source; remove it, or name it in .sourceignore", name)
		}
		name = next
	}
	return "", fmt.Errorf("link %s is part of a loop", link)
}
