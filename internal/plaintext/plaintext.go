// Package plaintext reads text as people save it.
package plaintext

import (
	"bytes"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Clean returns text as UTF-8, with no byte-order mark and with Unix line ends.
func Clean(data []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what cannot be decoded is replaced
	return bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n"))
}

// Read returns a file's clean text, without surrounding space.
func Read(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimSpace(string(Clean(content))), err
}
