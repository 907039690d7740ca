package source

import (
	"fmt"
	"testing"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
)

func TestSparseCheckout(t *testing.T) {
	url := sourcetest.NewRepository(t, files{"apps/web/a": "a", "apps/web-two/b": "b", "apps/c": "c", "docs/d": "d", "e": "e"}).HTTP().URL
	artifact, err := local.Git(t.Context(), Git{URL: url, Branch: "main", Sparse: []string{"./apps/web/", "docs"}}, nil)
	wantFiles(t, artifact, err, files{"apps/web/a": "a", "docs/d": "d"})
	_, err = local.Git(t.Context(), Git{URL: url, Branch: "main", Sparse: []string{"missing"}}, nil)
	wantError(t, err, "names missing, which is not a folder")
}

func addSubmodule(parent *sourcetest.Repository, dir, url, commit string) {
	parent.Commit(files{".gitmodules": fmt.Sprintf("[submodule \"a\"]\r\n\tpath = %s\r\n\turl = %s\r\n", dir, url)})
	parent.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+dir)
	parent.Git("commit", "--message=submodule")
}

func TestSubmodules(t *testing.T) {
	inner, outer, top := sourcetest.NewRepository(t, files{"v": "pinned"}), sourcetest.NewRepository(t, nil),
		sourcetest.NewRepository(t, files{"v": "top"})
	addSubmodule(outer, "inner", inner.HTTP().URL, inner.Head())
	inner.Commit(files{"v": "later"})
	addSubmodule(top, "vendor/outer", outer.HTTP().URL, outer.Head())
	g := Git{URL: top.HTTP().URL, Branch: "main"}
	artifact, err := local.Git(t.Context(), g, nil)
	wantFiles(t, artifact, err, files{"v": "top"})

	g.Submodules = true
	for _, byHash := range []string{"false", "true"} {
		inner.Git("config", "uploadpack.allowReachableSHA1InWant", byHash)
		artifact, err = local.Git(t.Context(), g, nil)
		wantFiles(t, artifact, err, files{"v": "top", "vendor/outer/inner/v": "pinned"})
	}
	_, err = Fetcher{AllowLoopback: true, MaxFiles: 5}.Git(t.Context(), g, nil)
	wantError(t, err, "the limit is 5 files")
	// A mapping admits the top repository alone, and the guard stops the next.
	_, err = mapped(t, "https://git.example.com/top="+g.URL).Git(t.Context(),
		Git{URL: "https://git.example.com/top", Branch: "main", Submodules: true}, nil)
	wantError(t, err, "is loopback")
}

func TestASubmoduleGetsThePasswordOnlyOnItsOwnHost(t *testing.T) {
	parent := Git{URL: "https://git.example.com/team/fleet.git", Credentials: login}
	for address, want := range map[string]string{
		"../base.git":                      "https://git.example.com/team/base.git " + sourcetest.Password,
		"https://other.example/base.git":   "https://other.example/base.git ",
		"http://git.example.com/team/base": "http://git.example.com/team/base ",
	} {
		if module, err := parent.submodule(address, ""); err != nil || module.URL+" "+module.Credentials.Password != want {
			t.Errorf("%s gives %+v, with error %v", address, module, err)
		}
	}
	_, err := parent.submodule("file:///srv/repository", "")
	wantError(t, err, "must name a host")
}

func TestRemoteBasesAreReadAsKustomizeDoes(t *testing.T) {
	for address, want := range map[string]string{
		"github.com/team/base/deploy/web?ref=v1":                 "https://github.com/team/base deploy/web v1",
		"https://git.example.com/a/b/c//deploy?version=main":     "https://git.example.com/a/b/c deploy main",
		"git::https://git.example.com/a/b/c.git/deploy":          "https://git.example.com/a/b/c.git deploy HEAD",
		"https://dev.example.com/org/project/_git/base/deploy":   "https://dev.example.com/org/project/_git/base deploy HEAD",
		"git@git.example.com:team/base":                          "ssh://git@git.example.com/team/base . HEAD",
		"https://git.example.com/team/base.github.io/deploy?x=y": "https://git.example.com/team/base.github.io deploy HEAD",
	} {
		if g, dir, _, err := parseRemoteBase(address); err != nil || g.URL+" "+dir+" "+g.Ref != want {
			t.Errorf("%s gives %s %s %s, with error %v", address, g.URL, dir, g.Ref, err)
		}
	}
}
