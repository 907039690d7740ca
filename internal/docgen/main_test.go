package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestGeneratedPagesAreCurrent(t *testing.T) {
	for name := range pages {
		path := filepath.Join("../../docs", name)
		current, _ := os.ReadFile(path) // generate reports it
		if page, err := generate(path); err != nil || page != string(current) {
			t.Errorf("%s is out of date: run `go run ./internal/docgen docs` (%v)", name, err)
		}
	}
}
