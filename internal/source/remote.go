package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
)

// Remote fetches what a kustomization names by URL: a file, or a folder of a Git repository. It returns where that
// lies in the artifact. As in kustomize, no credential is used.
func (f Fetcher) Remote(ctx context.Context, address string, known *Artifact) (_ *Artifact, within string, _ error) {
	g, dir, certain, gitErr := parseRemoteBase(address)
	var fileErr error
	// Kustomize tries an HTTP address as a file first, and takes a web page for a sign of a repository.
	if lower := strings.ToLower(address); !certain && (strings.HasPrefix(lower, "https://") || strings.HasPrefix(lower, "http://")) {
		var data []byte
		if data, fileErr = f.File(ctx, address); fileErr == nil && !strings.HasPrefix(http.DetectContentType(data), "text/html") {
			// Any page of the server's own network could otherwise be copied into a ConfigMap, or quoted in an error.
			if objects, err := ssautils.ReadObjects(bytes.NewReader(data)); strings.HasPrefix(lower, "http:") && (err != nil || len(objects) == 0) {
				return nil, "", errors.New("over plain HTTP, a remote file must hold Kubernetes objects")
			}
			const name = "remote.yaml"
			return &Artifact{Files: Tree{name: data}}, name, nil
		}
	}
	if gitErr != nil {
		return nil, "", cmp.Or(fileErr, gitErr)
	}
	artifact, err := f.Git(ctx, g, known)
	if err != nil && fileErr != nil {
		err = fmt.Errorf("as a file: %w; as a repository: %w", fileErr, err)
	}
	return artifact, dir, err
}

var repositoryEnd = regexp.MustCompile(`/_git/[^/]+|//|\.git(/|$)`)

// parseRemoteBase reads kustomize's HOST/OWNER/REPOSITORY[//FOLDER][?ref=REF]. It is certain of one that no file's URL looks like.
func parseRemoteBase(address string) (g Git, dir string, certain bool, err error) {
	address, rawQuery, _ := strings.Cut(strings.TrimPrefix(address, "git::"), "?")
	query, _ := url.ParseQuery(rawQuery) // What it cannot read, it leaves out.
	if lower := strings.ToLower(address); strings.HasPrefix(lower, "github.com/") || strings.HasPrefix(lower, "github.com:") {
		address = "https://github.com/" + address[len("github.com/"):]
	}
	u, err := ParseGitURL(address)
	if err != nil {
		return g, "", false, err
	}
	end := len(u.Path)
	if match := repositoryEnd.FindStringIndex(u.Path); match != nil {
		end, certain = match[1], true
	} else if segments := strings.SplitAfterN(u.Path, "/", 4); len(segments) == 4 {
		end -= len(segments[3])
	}
	if dir, err = CleanPath(u.Path[end:]); err != nil {
		return g, "", false, err
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path[:end], "/"), ""
	return Git{
		URL: u.String(), Ref: cmp.Or(query.Get("ref"), query.Get("version"), "HEAD"),
		Submodules: query.Get("submodules") != "false", Verbatim: true,
	}, dir, certain, nil
}
