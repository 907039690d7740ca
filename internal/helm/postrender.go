package helm

import (
	"bytes"
	"context"
	"slices"

	ssautils "github.com/fluxcd/pkg/ssa/utils"

	"github.com/aksle-dev/aksle/internal/kustomize"
)

// PostRender changes a chart's objects before they are applied. Hooks are left alone, as under Helm 3.
type PostRender struct {
	Overlays            []kustomize.Overlay
	Labels, Annotations map[string]string
}

// postRender reads the objects with kustomize even where there is no overlay. Flux does so to label them, and so
// refuses a repeated key or object that Helm alone would let pass.
func (d Desired) postRender(ctx context.Context, manifests *bytes.Buffer) (*bytes.Buffer, error) {
	text, overlays := manifests.String(), slices.Concat(d.PostRender.Overlays, []kustomize.Overlay{{}})
	for i, overlay := range overlays {
		objects, err := kustomize.Apply(ctx, text, overlay)
		if err != nil {
			return nil, err
		}
		if i == len(overlays)-1 {
			ssautils.SetCommonMetadata(objects, d.PostRender.Labels, d.PostRender.Annotations)
			ssautils.SetCommonMetadata(objects, d.Origin, nil)
		}
		if text, err = ssautils.ObjectsToYAML(objects); err != nil {
			return nil, err
		}
	}
	return bytes.NewBufferString(text), nil
}

type postRenderFunc func(*bytes.Buffer) (*bytes.Buffer, error)

func (f postRenderFunc) Run(manifests *bytes.Buffer) (*bytes.Buffer, error) { return f(manifests) }
