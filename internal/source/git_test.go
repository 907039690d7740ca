package source

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
)

func TestGitReferences(t *testing.T) {
	repository := sourcetest.NewRepository(t, files{"v": "old"})
	old := repository.Head()
	light := repository.Commit(files{"v": "light"})
	repository.Git("tag", "v1.9.0")
	annotated := repository.Commit(files{"v": "annotated"})
	repository.Git("tag", "--annotate", "--message=release", "v1.10.0")
	head := repository.Commit(files{"v": "head"})
	repository.Git("tag", "v2.0.0")

	overSSH := repository.SSH()
	key, public := sourcetest.NewSSHKey(t)
	overSSH.Authorize(t, public)
	for _, url := range []string{repository.HTTP().URL, overSSH.URL} {
		for _, c := range []struct {
			git               Git
			content, revision string
		}{
			{Git{Branch: "main"}, "head", "main@sha1:" + head},
			{Git{Tag: "v1.9.0"}, "light", "v1.9.0@sha1:" + light},
			{Git{SemVer: "1.x"}, "annotated", "v1.10.0@sha1:" + annotated},
			{Git{Name: "refs/heads/main"}, "head", "refs/heads/main@sha1:" + head},
			{Git{Commit: old}, "old", "sha1:" + old},
			{Git{Commit: head, Branch: "main"}, "head", "main@sha1:" + head},
		} {
			c.git.URL, c.git.Credentials = url, Credentials{SSHKey: key, KnownHosts: overSSH.KnownHosts}
			artifact, err := local.Git(t.Context(), c.git, nil)
			wantFiles(t, artifact, err, files{"v": c.content})
			if artifact.Revision != c.revision {
				t.Errorf("%s: revision %s, want %s", url, artifact.Revision, c.revision)
			}
		}
	}
}

func TestGitRefusals(t *testing.T) {
	repository := sourcetest.NewRepository(t, files{"v": "one"})
	plain, secure, overSSH := repository.HTTP(), repository.HTTPS(), repository.SSH()
	key, public := sourcetest.NewSSHKey(t)
	strangersKey, strangersPublic := sourcetest.NewSSHKey(t)
	overSSH.Authorize(t, public)
	impostor := []byte(strings.Fields(string(overSSH.KnownHosts))[0] + " " + strangersPublic)
	withUser := strings.Replace(secure.URL, "://", "://deployer:not-the-password@", 1)
	for want, g := range map[string]Git{
		"must name a host":           {URL: "file://" + repository.Dir},
		"start with https://":        {URL: repository.Dir},
		`no branch "master"`:         {URL: plain.URL},
		"no such commit":             {URL: plain.URL, Commit: strings.Repeat("a", 40)},
		"not a full SHA-1":           {URL: plain.URL, Commit: "abc123"},
		"certificate":                {URL: secure.URL, Credentials: login},
		"authentication required":    {URL: withUser, Credentials: Credentials{CA: secure.CA}},
		"needs known hosts":          {URL: overSSH.URL, Credentials: Credentials{SSHKey: key}},
		"key mismatch":               {URL: overSSH.URL, Credentials: Credentials{SSHKey: key, KnownHosts: impostor}},
		"unable to authenticate":     {URL: overSSH.URL, Credentials: Credentials{SSHKey: strangersKey, KnownHosts: overSSH.KnownHosts}},
		"references: no such reposi": {URL: overSSH.URL + "x", Credentials: Credentials{SSHKey: key, KnownHosts: overSSH.KnownHosts}},
	} {
		_, err := local.Git(t.Context(), g, nil)
		wantError(t, err, want)
		if strings.Contains(err.Error(), "not-the-password") {
			t.Errorf("the error repeats the password: %v", err)
		}
	}
	_, err := Fetcher{}.Git(t.Context(),
		Git{URL: overSSH.URL, Credentials: Credentials{SSHKey: key, KnownHosts: overSSH.KnownHosts}}, nil)
	wantError(t, err, "is loopback")
}

func TestCredentialsAsWindowsSavesThem(t *testing.T) {
	windows := func(text []byte) []byte {
		return append([]byte("\uFEFF"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	}
	repository := sourcetest.NewRepository(t, files{"v": "one"})
	secure, overSSH := repository.HTTPS(), repository.SSH()
	key, public := sourcetest.NewSSHKey(t)
	overSSH.Authorize(t, public)
	c := login
	c.CA, c.SSHKey, c.KnownHosts = windows(secure.CA), windows(key), windows(overSSH.KnownHosts)
	for _, url := range []string{secure.URL, overSSH.URL} {
		artifact, err := local.Git(t.Context(), Git{URL: url, Branch: "main", Credentials: c}, nil)
		wantFiles(t, artifact, err, files{"v": "one"})
	}
}

func TestLinksAreDroppedAndIgnoreRulesHold(t *testing.T) {
	repository := sourcetest.NewRepository(t, files{"base/a.yaml": "a", ".github/ci.yaml": "ci",
		"base/draft.yaml": "draft", "base/.sourceignore": "\uFEFFdraft.yaml\r\n.sourceignore\r\n"})
	link := func(name, target string) {
		if err := os.Symlink(target, filepath.Join(repository.Dir, name)); err != nil {
			t.Fatal(err)
		}
		repository.Commit(nil)
	}
	link("file.yaml", "base/a.yaml")
	link("folder", "base")
	link("relative.yaml", "../outside")
	link("absolute.yaml", filepath.Join(repository.Dir, "base/a.yaml"))
	g := Git{URL: repository.HTTP().URL, Branch: "main"}
	artifact, err := local.Git(t.Context(), g, nil)
	wantFiles(t, artifact, err, files{"base/a.yaml": "a"})

	g.Ignore = new("/*.yaml\nfolder")
	artifact, err = local.Git(t.Context(), g, nil)
	wantFiles(t, artifact, err, files{"base/a.yaml": "a", ".github/ci.yaml": "ci"})
}

func TestFetchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer silent.Close()
	_, err := local.Git(ctx, Git{URL: silent.URL}, nil)
	wantError(t, err, "context canceled")
}
