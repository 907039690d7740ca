//go:build !linux

package machine

import "runtime"

// Requirements looks at what real nodes need.
func Requirements() []Requirement {
	return []Requirement{{
		Name: "Linux", Lack: "this is " + runtime.GOOS, Remedy: "run Aksle in a Linux virtual machine, or keep to simulated nodes",
	}}
}
