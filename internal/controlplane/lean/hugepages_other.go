//go:build !linux

package lean

func startOnHugePages(int) {}

func leaveHugePages() {}
