//go:build !linux

package real

import (
	"context"
	"io"

	"github.com/aksle-dev/aksle/internal/nodes"
	"github.com/aksle-dev/aksle/internal/nodes/machine"
)

// Prepare fails here, so the server ends before any cluster has real nodes.

// Open implements nodes.Provider.
func (*Provider) Open(string) nodes.Fleet { panic("real nodes need Linux") }

// Destroy implements nodes.Provider.
func (*Provider) Destroy(string) error { return nil }

// Sweep has nothing to remove.
func (*Provider) Sweep(string) error { return nil }

// CheckNetwork implements nodes.Provider.
func (*Provider) CheckNetwork(nodes.Network) error { return Lacks(machine.Requirements()) }

func tryPolicy() error { return nil }

// Logs implements nodes.Provider.
func (*Provider) Logs(string) (map[string]string, error) { return nil, nil }

// LoadImages fails.
func (*Provider) LoadImages(context.Context, io.Reader) ([]string, error) {
	return nil, Lacks(machine.Requirements())
}
