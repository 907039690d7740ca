//go:build !linux

package process

import (
	"fmt"
	"os"
)

// Without the two, the first child fails to start, with the reason.
var (
	ownPath, _ = os.Executable()
	ownFile, _ = os.Stat(ownPath)
)

// executable refuses another file than the one that runs, since only Linux can start a program that has lost its name.
func executable() (string, error) {
	if now, err := os.Stat(ownPath); err != nil || !os.SameFile(now, ownFile) {
		return "", fmt.Errorf("%s was removed or replaced while the server ran: start the server again", ownPath)
	}
	return ownPath, nil
}

func takeName() {}
