package oncluster

import (
	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

// ProtectedSettings is the field whose values are never returned.
const ProtectedSettings = "properties.configurationProtectedSettings"

// PresentProtected shows which protected settings there are, with empty values.
func PresentProtected(record *resource.Record, _ string, response arm.Doc) {
	shown := response.Ensure(ProtectedSettings)
	for name := range record.Body.Object(ProtectedSettings) {
		shown[name] = ""
	}
}

// KeepProtected reads an empty value as "unchanged", since that is what a GET returns.
func KeepProtected(w *resource.Write) {
	settings, old := w.New.Body.Object(ProtectedSettings), w.OldBody().Object(ProtectedSettings)
	for name, value := range settings {
		if value == "" && old[name] != nil {
			settings[name] = old[name]
		}
	}
}
