package kustomize

import (
	"context"
	"net"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/process"
	"github.com/aksle-dev/aksle/internal/source"
)

// Request is all that a build depends on.
type Request struct {
	Files   source.Tree
	Dir     string
	Overlay Overlay
	// Variables are substituted in the result, unless they are nil.
	Variables map[string]string
}

// Job builds a folder in a process of its own: a few lines of patches can double an object any number of times.
var Job = process.Job[Request, []*unstructured.Unstructured]{
	Name: "kustomize",
	Do: func(ctx context.Context, r Request, _ net.Conn) ([]*unstructured.Unstructured, error) {
		objects, err := Build(ctx, r.Files, r.Dir, r.Overlay)
		if err != nil || r.Variables == nil {
			return objects, err
		}
		return objects, substituteAll(objects, r.Variables)
	},
}
