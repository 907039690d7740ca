package images

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/aksle-dev/aksle/internal/nodes/images/pause"
	"github.com/aksle-dev/aksle/internal/pki"
)

// Sandbox is the image that holds a pod's namespaces open.
const Sandbox = "aksle.localhost/pause:1"

// SandboxArchive is the path at which Prepare puts that image.
func (s Store) SandboxArchive() string { return filepath.Join(s.Dir, "sandbox.tar") }

// Prepare makes the folder and the sandbox image.
func (s Store) Prepare() error {
	program, err := pause.Program()
	if err != nil {
		return err
	}
	image, err := FromProgram("pause", program)
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := errors.Join(os.MkdirAll(s.Dir, 0o700), tarball.Write(name.MustParseReference(Sandbox), image, &archive)); err != nil {
		return err
	}
	return pki.WriteFile(s.SandboxArchive(), archive.Bytes())
}

// FromProgram makes an image that holds and runs one static program.
func FromProgram(file string, program []byte) (v1.Image, error) {
	var files bytes.Buffer
	writer := tar.NewWriter(&files)
	err := writer.WriteHeader(&tar.Header{Name: file, Mode: 0o755, Size: int64(len(program))})
	_, written := writer.Write(program)
	if err := errors.Join(err, written, writer.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/" + file}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}
