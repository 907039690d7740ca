package arm

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Fold is the one way in which letter case is ignored. Stored keys are made with it, so it cannot change.
// strings.EqualFold disagrees with it: it takes "ſ" for "s", and would route a path whose key is another.
func Fold(text string) string { return strings.ToLower(text) }

// Same reports whether two texts fold alike, without making the folded ones.
func Same(a, b string) bool {
	for _, x := range a {
		y, size := utf8.DecodeRuneInString(b)
		if size == 0 || x != y && unicode.ToLower(x) != unicode.ToLower(y) {
			return false
		}
		b = b[size:]
	}
	return b == ""
}
