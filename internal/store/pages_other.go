//go:build !linux

package store

// releasePages has nothing to do where memory is not measured.
func (*embedded) releasePages() {}
