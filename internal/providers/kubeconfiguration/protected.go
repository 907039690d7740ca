package kubeconfiguration

import (
	"encoding/base64"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

const protectedSettings = "properties.configurationProtectedSettings"

// presentProtected shows which protected settings there are, with empty values.
func presentProtected(record *resource.Record, _ string, response arm.Doc) {
	shown := response.Ensure(protectedSettings)
	for name := range record.Body.Object(protectedSettings) {
		shown[name] = ""
	}
}

// keepProtected reads an empty value as "unchanged", since that is what a GET returns.
func keepProtected(w *resource.Write) {
	settings, old := w.New.Body.Object(protectedSettings), w.OldBody().Object(protectedSettings)
	for name, value := range settings {
		if value == "" && old[name] != nil {
			settings[name] = old[name]
		}
	}
}

// decoder reads the fields that travel in base64, and keeps the first fault.
type decoder struct {
	body arm.Doc
	err  error
}

func (d *decoder) field(path string) string { return d.decode(path, d.body.Text(path)) }

func (d *decoder) protected(name string) string {
	return d.decode(protectedSettings+"."+name, d.body.TextMap(protectedSettings)[name])
}

func (d *decoder) decode(path, text string) string {
	data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil && d.err == nil {
		d.err = invalid.Refuse(path, "The field %s must be in base64.", path)
	}
	return string(data)
}
