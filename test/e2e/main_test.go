// Package e2e tests the built binary through real clients, with real etcd and real Kubernetes.
package e2e

import (
	"errors"
	"testing"

	"github.com/aksle-dev/aksle/test/harness"
)

// shared serves the tests that neither restart their server nor need flags.
var shared = harness.Shared()

func TestMain(m *testing.M) { harness.Main(m) }

// expect turns a condition into what Eventually waits for.
func expect(holds bool, what string) error {
	if !holds {
		return errors.New("expected that " + what)
	}
	return nil
}
