package e2e

import (
	"testing"

	"github.com/aksle-dev/aksle/test/reference"
)

func TestAllOperationsOfTheReference(t *testing.T) {
	t.Parallel()
	s := shared(t)
	reference.Tour(t, s, s.Plain)
}
