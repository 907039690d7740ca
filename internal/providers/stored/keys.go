package stored

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"

	"github.com/aksle-dev/aksle/internal/arm"
	"github.com/aksle-dev/aksle/internal/arm/resource"
)

func randomKey() string { return base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())) }

// giveKeys gives a type two secret keys, and an action that returns them in a shape.
func giveKeys(t *resource.Type, path, summary string, shape func(record *resource.Record, keys [2]string) arm.Doc) {
	admit := t.Admit
	t.Admit = func(w *resource.Write) error {
		if w.Old == nil {
			w.New.SetPrivate([2]string{randomKey(), randomKey()})
		}
		return admit(w)
	}
	t.Actions = append(t.Actions, resource.Action{
		Method: http.MethodPost, Path: path, Summary: summary,
		Read: func(_ context.Context, c *resource.Call) (any, error) {
			return shape(c.Record, *resource.Peek[[2]string](c.Record)), nil
		},
	})
}
