package controlplane

import (
	"io"
	"os"
)

// InheritedFile is the descriptor of the API server's socket, and of the other components' gate.
const InheritedFile = 3

// gate holds back components that have loaded while the API server starts, which needs only one core.
// Let through earlier, they would be refused at first, and then back off for longer than they gained.
// It is a pipe that they read to its end.
type gate struct{ waiting, holding *os.File }

func newGate() (*gate, error) {
	waiting, holding, err := os.Pipe()
	return &gate{waiting, holding}, err
}

func (g *gate) isOpen() bool { return g.holding == nil }

func (g *gate) open() {
	_ = g.holding.Close()
	g.holding = nil
}

func (g *gate) remove() {
	g.open()
	_ = g.waiting.Close()
}

// AwaitGate returns, in the controller manager or the scheduler, once the API server has been ready.
func AwaitGate() {
	pipe := os.NewFile(InheritedFile, "gate")
	defer pipe.Close()
	_, _ = io.Copy(io.Discard, pipe)
}
