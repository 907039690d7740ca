package images

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	dockerManifest = "manifest.json"
	maxListSize    = 4 << 20
	// nameAnnotation is the name under which containerd imports an image.
	nameAnnotation = "io.containerd.image.name"
)

// ErrArchive marks a fault in what a user sent.
var ErrArchive = errors.New("this is no usable Docker or OCI archive")

// contents is what a pass over an archive has seen.
type contents struct {
	files map[string]bool
	// docker and index are the names in either format's list, and needs are the files that they refer to.
	docker, index, needs []string
}

// copyArchive writes an archive as containerd wants it: not compressed, and with full names. It returns those.
func copyArchive(to io.Writer, from io.Reader) ([]string, error) {
	in := bufio.NewReader(from)
	if magic, _ := in.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrArchive, err)
		}
		in = bufio.NewReader(unpacked)
	}
	c, reader, writer := &contents{files: map[string]bool{}}, tar.NewReader(in), tar.NewWriter(to)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		var body io.Reader
		if err == nil {
			body, err = c.see(header, reader)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrArchive, err)
		}
		if err = writer.WriteHeader(header); err == nil {
			_, err = io.Copy(writer, body)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("%w: it ends within %q", ErrArchive, header.Name)
		}
		if err != nil {
			return nil, err
		}
	}
	names, err := c.names()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrArchive, err)
	}
	return names, writer.Close()
}

// see notes an entry, and returns what to write for it.
func (c *contents) see(header *tar.Header, body io.Reader) (io.Reader, error) {
	name := path.Clean(header.Name)
	c.files[name] = true
	read := map[string]func([]byte) ([]byte, error){dockerManifest: c.readManifest, oci.ImageIndexFile: c.readIndex}[name]
	if read == nil {
		return body, nil
	}
	list, err := io.ReadAll(io.LimitReader(body, maxListSize))
	if err == nil {
		list, err = read(list)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	header.Size = int64(len(list))
	return bytes.NewReader(list), nil
}

func (c *contents) readManifest(list []byte) ([]byte, error) {
	var images []struct {
		Config           string
		RepoTags, Layers []string
	}
	if err := json.Unmarshal(list, &images); err != nil {
		return nil, err
	}
	for _, image := range images {
		c.needs = append(append(c.needs, image.Config), image.Layers...)
		for _, tag := range image.RepoTags {
			name, err := reference.ParseDockerRef(tag)
			if err != nil {
				return nil, fmt.Errorf("the name %q: %w", tag, err)
			}
			c.docker = append(c.docker, name.String())
		}
	}
	return list, nil
}

func (c *contents) readIndex(list []byte) ([]byte, error) {
	var index oci.Index
	if err := json.Unmarshal(list, &index); err != nil {
		return nil, err
	}
	for _, image := range index.Manifests {
		c.needs = append(c.needs, path.Join(oci.ImageBlobsDir, strings.Replace(string(image.Digest), ":", "/", 1)))
		given := image.Annotations[nameAnnotation]
		if other := image.Annotations[oci.AnnotationRefName]; given == "" && strings.ContainsAny(other, "/:") { // not a tag alone
			given = other
		}
		if given == "" {
			continue
		}
		name, err := reference.ParseDockerRef(given)
		if err != nil {
			return nil, fmt.Errorf("the name %q: %w", given, err)
		}
		image.Annotations[nameAnnotation], c.index = name.String(), append(c.index, name.String())
	}
	return json.Marshal(index)
}

func (c *contents) names() ([]string, error) {
	if !c.files[dockerManifest] && !c.files[oci.ImageLayoutFile] {
		return nil, fmt.Errorf("it has neither %s nor %s", dockerManifest, oci.ImageLayoutFile)
	}
	for _, needed := range c.needs {
		if !c.files[path.Clean(needed)] {
			return nil, fmt.Errorf("it lacks %q", needed)
		}
	}
	names := c.docker
	if c.files[oci.ImageLayoutFile] { // which containerd prefers
		names = c.index
	}
	if len(names) == 0 {
		return nil, errors.New("no image in it has a name; save it under one such as app:1")
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
