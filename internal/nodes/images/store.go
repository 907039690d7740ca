// Package images keeps the image archives that every real node imports.
package images

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const loadedPrefix = "loaded-"

// Store is a folder of archives.
type Store struct{ Dir string }

// Archives lists what users have loaded, oldest first, so that a name ends up meaning its newest image.
func (s Store) Archives() (paths []string) {
	entries, _ := os.ReadDir(s.Dir) // without a folder there are none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), loadedPrefix) {
			paths = append(paths, filepath.Join(s.Dir, entry.Name()))
		}
	}
	return paths
}

// Add stores a Docker or OCI archive, and returns its images' names. It stays only if use succeeds,
// and then replaces any earlier archive of the same names. Calls must not overlap.
func (s Store) Add(archive io.Reader, use func(path string) error) ([]string, error) {
	file, err := os.Create(filepath.Join(s.Dir, "incoming"))
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	names, err := copyArchive(file, archive)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	suffix := fmt.Sprintf("-%.8x.tar", sha256.Sum256([]byte(strings.Join(names, " "))))
	path := filepath.Join(s.Dir, fmt.Sprint(loadedPrefix, time.Now().UnixNano(), suffix))
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	if err := use(path); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	for _, other := range s.Archives() {
		if other != path && strings.HasSuffix(other, suffix) {
			err = errors.Join(err, os.Remove(other))
		}
	}
	return names, err
}
