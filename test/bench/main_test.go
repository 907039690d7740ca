//go:build bench

// Package bench measures the built binary.
package bench

import (
	"testing"

	"github.com/aksle-dev/aksle/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
