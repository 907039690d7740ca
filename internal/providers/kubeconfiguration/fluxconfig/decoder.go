package fluxconfig

import (
	"encoding/base64"
	"strings"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/providers/kubeconfiguration/oncluster"
)

// decoder reads the fields that travel in base64, and keeps the first fault.
type decoder struct {
	body arm.Doc
	err  error
}

func (d *decoder) field(path string) string { return d.decode(path, d.body.Text(path)) }

func (d *decoder) protected(name string) string {
	return d.decode(oncluster.ProtectedSettings+"."+name, d.body.TextMap(oncluster.ProtectedSettings)[name])
}

func (d *decoder) decode(path, text string) string {
	data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil && d.err == nil {
		d.err = oncluster.Invalid.Refuse(path, "The field %s must be in base64.", path)
	}
	return string(data)
}
