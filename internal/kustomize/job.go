package kustomize

import (
	"context"
	"net"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/aksle-dev/aksle/internal/process"
)

// Request is all that a build depends on, beside its files.
type Request struct {
	Dir     string
	Overlay Overlay
	// Variables are substituted in the result, unless they are nil. With Strict, one that has no value or default is an error.
	Variables map[string]string
	Strict    bool
	// Keys, unless they are nil, are the entries of a decryption Secret, and have what SOPS has encrypted decrypted.
	Keys map[string]string
}

// Result is what a build gives.
type Result struct {
	Objects []*unstructured.Unstructured
	// Decrypted lists texts that must be kept out of messages.
	Decrypted []string
}

// Job builds a folder in a process of its own: a few lines of patches can double an object any number of times.
var Job = process.Job[Request, Result]{
	Name: "kustomize",
	Do: func(ctx context.Context, r Request, line net.Conn) (Result, error) {
		return r.build(ctx, askOver(line))
	},
}

// Build is a finished build, with what it read.
type Build struct {
	Result
	request Request
	library *library
}

// Run builds in a child process.
func Run(ctx context.Context, request Request, files Files) (*Build, error) {
	b := &Build{request: request, library: newLibrary(files, nil)}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	served := make(chan error, 1)
	result, err := Job.Run(ctx, request, func(line net.Conn) {
		served <- process.Guarded(func() error { b.library.serve(ctx, line); return nil })
	})
	if err != nil {
		return nil, err
	}
	// Run has closed the line.
	b.Result = result
	return b, <-served
}

// HasRemotes reports whether Holds may have to download something.
func (b *Build) HasRemotes() bool { return b != nil && len(b.library.remotes) > 0 }

// Holds reports whether building again would give the same: a commit that changes nothing which the build read.
func (b *Build) Holds(ctx context.Context, request Request, files Files) bool {
	if b == nil || !reflect.DeepEqual(b.request, request) {
		return false
	}
	if files.Source == b.library.Source && len(b.library.remotes) == 0 {
		return true
	}
	again := newLibrary(files, b.library.remotes)
	for _, before := range b.library.log {
		if !reflect.DeepEqual(again.answer(ctx, before.question), before.answer) {
			return false
		}
	}
	b.library = again // lets go of the older artifact
	return true
}
