package arm

import "time"

// IsPreview reports whether a well-formed api-version has a suffix after its date, such as -preview.
func IsPreview(apiVersion string) bool { return len(apiVersion) > len(time.DateOnly) }
