package plaintext

import (
	"encoding/base64"
	"slices"
	"strings"
)

// Redactor keeps secrets out of messages, where libraries and API servers quote their input.
type Redactor []string

// Add registers secrets. Very short ones would mangle messages, and guard nothing.
func (r *Redactor) Add(secrets ...string) {
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= 4 {
			*r = append(*r, secret, base64.StdEncoding.EncodeToString([]byte(secret)))
		}
	}
}

// AddAll registers every string within decoded JSON or YAML.
func (r *Redactor) AddAll(value any) {
	switch value := value.(type) {
	case string:
		r.Add(value)
	case []any:
		for _, item := range value {
			r.AddAll(item)
		}
	case map[string]any:
		for _, item := range value {
			r.AddAll(item)
		}
	}
}

// Redact replaces each secret in a message.
func (r Redactor) Redact(message string) string {
	for _, secret := range slices.SortedFunc(slices.Values(r), func(a, b string) int { return len(b) - len(a) }) {
		message = strings.ReplaceAll(message, secret, "***")
	}
	return message
}
