//go:build !linux

package nodes

import (
	"context"
	"io"

	"github.com/aksle-dev/aksle/internal/nodes/machine"
)

// Prepare fails here, so the server ends before any cluster has real nodes.

// Open implements Provider.
func (*Real) Open(string) Fleet { panic("real nodes need Linux") }

// Destroy implements Provider.
func (*Real) Destroy(string) error { return nil }

// Sweep has nothing to remove.
func (*Real) Sweep(string) error { return nil }

// CheckNetwork implements Provider.
func (*Real) CheckNetwork(Network) error { return Lacks(machine.Requirements()) }

// LoadImages fails.
func (*Real) LoadImages(context.Context, io.Reader) ([]string, error) {
	return nil, Lacks(machine.Requirements())
}
