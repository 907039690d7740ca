package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

// Git names a revision of a repository. Commit wins over Name, Name over
// SemVer, SemVer over Tag, and Tag over Branch, which defaults to master.
type Git struct {
	URL                               string
	Branch, Tag, SemVer, Name, Commit string
	Ignore                            *string
	Credentials                       Credentials
	// Sparse, if set, lists the only folders to fetch.
	Sparse     []string
	Submodules bool

	// Ref is kustomize's way to name a revision: a commit, branch or tag, or HEAD. It wins over all the others.
	Ref string
	// Verbatim keeps the files that ignore rules would drop.
	Verbatim bool
}

// gitSession is the part of go-git's upload-pack session that a fetch uses.
type gitSession interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	Close() error
}

var scpStyle = regexp.MustCompile(`^([\w.-]+)@([\w.-]+):(.+)$`)

// ParseGitURL accepts http, https, ssh and git URLs, and user@host:path.
func ParseGitURL(address string) (*url.URL, error) {
	if m := scpStyle.FindStringSubmatch(address); m != nil {
		return &url.URL{Scheme: "ssh", User: url.User(m[1]), Host: m[2], Path: "/" + strings.TrimPrefix(m[3], "/")}, nil
	}
	return parseURL(address, "https", "http", "ssh", "git")
}

// parseURL never repeats the address in its errors: it may hold a password.
func parseURL(address string, schemes ...string) (*url.URL, error) {
	if u, err := url.Parse(address); err == nil && u.Hostname() != "" {
		for _, scheme := range schemes {
			if u.Scheme == scheme {
				return u, nil
			}
		}
	}
	return nil, fmt.Errorf("the URL must name a host and start with %s://", strings.Join(schemes, ":// or "))
}

// Git fetches one commit. An unchanged branch costs one listing of references.
func (f Fetcher) Git(ctx context.Context, g Git, known *Artifact) (*Artifact, error) {
	if g.Commit != "" && !plumbing.IsHash(g.Commit) {
		return nil, fmt.Errorf("commit %q is not a full SHA-1 hash", g.Commit)
	}
	tree := f.newTree()
	for _, dir := range g.Sparse {
		clean, err := CleanPath(dir)
		if err != nil {
			return nil, err
		}
		tree.only = append(tree.only, clean)
	}
	exclude := func() {
		if !g.Verbatim {
			tree.exclude(g.Ignore)
		}
	}
	if r := f.route(g.URL, g.Credentials); r.folder != "" {
		return r.fetchFolder(tree, exclude, known)
	}
	revision, err := f.addCommit(ctx, g, tree, "", known)
	if err != nil {
		return nil, err
	}
	if known != nil && known.Revision == revision {
		return known, nil
	}
	for _, dir := range tree.only {
		if len(tree.files.Sub(dir)) == 0 {
			return nil, fmt.Errorf("the sparse checkout names %s, which is not a folder of the repository", dir)
		}
	}
	exclude()
	return tree.finish(revision), nil
}

// addCommit checks a revision out into a folder of the tree, unless it is the known one.
func (f Fetcher) addCommit(ctx context.Context, g Git, tree *treeBuilder, dir string, known *Artifact) (revision string, err error) {
	r := f.route(g.URL, g.Credentials)
	if r.folder != "" { // a submodule
		module := f.newTree()
		err = r.readFolder(module)
		for name, data := range module.files {
			err = cmp.Or(err, tree.add(path.Join(dir, name), bytes.NewReader(data)))
		}
		return "", err
	}
	session, err := r.openGit(ctx, r.address, r.credentials)
	if err != nil {
		return "", err
	}
	defer session.Close()
	advertised, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return "", fmt.Errorf("list the repository's references: %w", err)
	}
	target, err := g.resolve(advertised)
	if err != nil || known != nil && known.Revision == target.revision() {
		return target.revision(), err
	}
	if err := f.checkout(ctx, session, advertised, target, tree, dir); err != nil {
		return "", fmt.Errorf("fetch %s: %w", target.revision(), err)
	}
	if g.Submodules {
		err = f.addSubmodules(ctx, g, tree, dir)
	}
	return target.revision(), err
}

func (f Fetcher) openGit(ctx context.Context, address string, c Credentials) (gitSession, error) {
	u, err := ParseGitURL(address)
	if err != nil {
		return nil, err
	}
	switch u.Scheme {
	case "ssh":
		return f.openSSH(ctx, u, c)
	case "git":
		return f.openDaemon(ctx, u)
	}
	c = c.orUserOf(u)
	var auth gittransport.AuthMethod
	if c.BearerToken != "" {
		auth = &githttp.TokenAuth{Token: c.BearerToken}
	} else if c.Username != "" || c.Password != "" {
		auth = &githttp.BasicAuth{Username: cmp.Or(c.Username, "git"), Password: c.Password}
	}
	guarded, err := f.transport(c, u.Scheme == "http")
	if err != nil {
		return nil, err
	}
	guarded.direct.DisableKeepAlives, guarded.proxied.DisableKeepAlives = true, true
	endpoint, err := gittransport.NewEndpoint(strings.TrimSuffix(u.String(), "/"))
	if err != nil {
		return nil, err
	}
	return githttp.NewClient(&http.Client{Transport: guarded}).NewUploadPackSession(endpoint, auth)
}

// orUserOf moves a user and password out of the URL, which errors repeat.
func (c Credentials) orUserOf(u *url.URL) Credentials {
	password, _ := u.User.Password()
	c.Username, c.Password = cmp.Or(c.Username, u.User.Username()), cmp.Or(c.Password, password)
	u.User = nil
	return c
}

// gitTarget is a commit, and the advertised objects whose history holds it.
type gitTarget struct {
	label  string
	commit plumbing.Hash
	wants  []plumbing.Hash
	atTip  bool
}

func (t gitTarget) revision() string {
	return strings.TrimPrefix(t.label+"@sha1:"+t.commit.String(), "@")
}

func (g Git) resolve(advertised *packp.AdvRefs) (gitTarget, error) {
	switch {
	case g.Ref != "":
		return resolveRef(advertised, g.Ref)
	case g.Commit != "":
		return g.resolveCommit(advertised)
	case g.Name != "":
		return tip(advertised, "reference", "", g.Name)
	case g.SemVer != "":
		var tags []string
		for name := range advertised.References {
			if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
				tags = append(tags, tag)
			}
		}
		tag, err := Newest(tags, g.SemVer)
		if err != nil {
			return gitTarget{}, err
		}
		return tip(advertised, "tag", "refs/tags/", tag)
	case g.Tag != "":
		return tip(advertised, "tag", "refs/tags/", g.Tag)
	}
	return tip(advertised, "branch", "refs/heads/", cmp.Or(g.Branch, "master"))
}

func (g Git) resolveCommit(advertised *packp.AdvRefs) (gitTarget, error) {
	target := gitTarget{label: g.Branch, commit: plumbing.NewHash(g.Commit)}
	for name, hash := range advertised.References {
		if g.Branch != "" && name != "refs/heads/"+g.Branch {
			continue
		}
		if hash == target.commit {
			target.wants, target.atTip = []plumbing.Hash{hash}, true
			break
		}
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			target.wants = append(target.wants, hash)
		}
	}
	// Hosts that serve any commit by its hash save the download of its history.
	if g.Branch == "" && advertised.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
		target.wants, target.atTip = []plumbing.Hash{target.commit}, true
	}
	if len(target.wants) == 0 {
		return target, errors.New("the repository has no branch that could hold commit " + g.Commit)
	}
	return target, nil
}

func resolveRef(advertised *packp.AdvRefs, ref string) (gitTarget, error) {
	if plumbing.IsHash(ref) {
		return Git{Commit: ref}.resolveCommit(advertised)
	}
	if head := advertised.Head; ref == "HEAD" && head != nil {
		return gitTarget{label: ref, commit: *head, wants: []plumbing.Hash{*head}, atTip: true}, nil
	}
	for _, prefix := range []string{"refs/tags/", "refs/heads/"} {
		if _, found := advertised.References[prefix+ref]; found {
			return tip(advertised, "", prefix, ref)
		}
	}
	return tip(advertised, "branch or tag", "", ref)
}

func tip(advertised *packp.AdvRefs, kind, prefix, name string) (gitTarget, error) {
	hash, ok := advertised.References[prefix+name]
	if !ok {
		return gitTarget{}, fmt.Errorf("the repository has no %s %q", kind, name)
	}
	commit, annotated := advertised.Peeled[prefix+name]
	if !annotated {
		commit = hash
	}
	return gitTarget{label: name, commit: commit, wants: []plumbing.Hash{hash}, atTip: true}, nil
}
