package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// followLinks returns the file that writing to path would write, which need not exist yet.
// Replacing that one leaves the links to it as they are.
func followLinks(path string) (string, error) {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil // it is not a link
		}
		if !filepath.IsAbs(target) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
}
