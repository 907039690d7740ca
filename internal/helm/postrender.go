package helm

import (
	"bytes"
	"context"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"

	"github.com/aksle-dev/aksle/internal/kustomize"
	"github.com/aksle-dev/aksle/internal/source"
)

// PostRender changes a chart's objects before they are applied.
type PostRender struct {
	Overlays            []kustomize.Overlay
	Labels, Annotations map[string]string
}

func (p PostRender) isEmpty() bool { return len(p.Overlays)+len(p.Labels)+len(p.Annotations) == 0 }

func (p PostRender) run(ctx context.Context, manifests *bytes.Buffer) (*bytes.Buffer, error) {
	text := manifests.String()
	for _, overlay := range p.Overlays {
		objects, err := kustomize.Build(ctx, source.Tree{"chart.yaml": []byte(text)}, ".", overlay)
		if err != nil {
			return nil, err
		}
		if text, err = ssautils.ObjectsToYAML(objects); err != nil {
			return nil, err
		}
	}
	objects, err := ssautils.ReadObjects(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	ssautils.SetCommonMetadata(objects, p.Labels, p.Annotations)
	text, err = ssautils.ObjectsToYAML(objects)
	return bytes.NewBufferString(text), err
}

type postRenderFunc func(*bytes.Buffer) (*bytes.Buffer, error)

func (f postRenderFunc) Run(manifests *bytes.Buffer) (*bytes.Buffer, error) { return f(manifests) }
