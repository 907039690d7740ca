// Package bearer reads the token of an Authorization header.
package bearer

import (
	"net/http"
	"strings"
)

// Token returns a request's bearer token, or "". The scheme may be in any case.
func Token(header http.Header) string {
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.ToLower(scheme) == "bearer" {
		return strings.TrimSpace(token)
	}
	return ""
}
