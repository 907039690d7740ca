//go:build conformance

// Package conformance compares Aksle with reference material that the project holds no copy of:
// Azure's definitions, recorded traffic, and cases of what it refuses. AKSLE_SHARED names its folder.
package conformance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/aksle-dev/aksle/internal/arm"
	h "github.com/aksle-dev/aksle/test/harness"
)

var (
	shared = h.Shared()
	// slow serves the cases that must meet an operation in progress.
	slow = h.Shared("--min-operation-time", "2s")
)

func TestMain(m *testing.M) { h.Main(m) }

func material(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(os.Getenv("AKSLE_SHARED"), path))
	h.Check(t, err)
	return data
}

func recording(t *testing.T, id string) arm.Doc {
	t.Helper()
	return h.Must(arm.ParseDoc(material(t, "azure/recordings/"+id+".json")))
}

func text(value any) string { return string(h.Must(json.Marshal(value))) }
