// Command raced is aksle's server and commands without Kubernetes' components, so that it can be built with the race
// detector in minutes. Its children become the ordinary binary, which must lie beside it.
package main

import (
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/aksle-dev/aksle/internal/cli"
)

func main() {
	if strings.Contains(os.Args[0], "/") { // a child is started under a component's bare name
		os.Exit(cli.Main())
	}
	self, err := os.Executable()
	if err == nil {
		err = syscall.Exec(filepath.Join(filepath.Dir(self), "aksle"), os.Args, os.Environ())
	}
	log.Fatal(err)
}
