package source

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
)

func mapped(t *testing.T, mappings ...string) Fetcher {
	t.Helper()
	f, err := Options{Mappings: mappings}.Fetcher()
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestMappingsMatchEverySpelling(t *testing.T) {
	f := mapped(t, "https://git.example.com/team=https://mirror.example/all",
		"git@git.example.com:team/fleet.git=https://mirror.example/fleet")
	for address, want := range map[string]string{
		"https://git.example.com/team/fleet":               "https://mirror.example/fleet",
		"https://me@GIT.example.com:443/Team/Fleet.git/":   "https://mirror.example/fleet",
		"ssh://git@git.example.com:22/team/fleet":          "https://mirror.example/fleet",
		"https://git.example.com/team/fleet-two.git":       "https://mirror.example/all/fleet-two.git",
		"https://git.example.com/team/a%20b?x=1":           "https://mirror.example/all/a%20b?x=1",
		"https://git.example.com/teams":                    "",
		"https://git.example.com/team/../other":            "",
		"https://git.example.com/team/%2e%2e/other":        "",
		"https://git.example.com:8443/team/fleet":          "",
		"https://git.example.com.other.example/team/fleet": "",
	} {
		r := f.route(address, login)
		if r.address != cmp.Or(want, address) || r.AllowLoopback != (want != "") || (r.credentials.Password == "") != (want != "") {
			t.Errorf("%s goes to %s, with loopback %t and password %q", address, r.address, r.AllowLoopback, r.credentials.Password)
		}
	}
}

func TestBadMappingsNameTheCause(t *testing.T) {
	for mapping, want := range map[string]string{
		"https://a.example":                             "write FROM=TO",
		"fleet=.":                                       "FROM: the URL must name a host",
		"https://a.example=./missing":                   "there is no folder ./missing",
		"https://a.example=file:///srv":                 "TO is not a folder's path",
		"https://a.example=https://me:hidden@b.example": "no password",
	} {
		_, err := Options{Mappings: []string{mapping}}.Fetcher()
		if wantError(t, err, want); strings.Contains(err.Error(), "hidden") {
			t.Errorf("the error repeats the password: %v", err)
		}
	}
}

func TestAMappedFolderIsReadAsItStands(t *testing.T) {
	repository := sourcetest.NewRepository(t, files{"apps/a.yaml": "committed", "apps/forced.key": "tracked", "gone.yaml": "x"})
	write := func(all files) {
		for name, content := range all {
			file := filepath.Join(repository.Dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
	}
	write(files{
		"apps/a.yaml": "edited", "apps/new.yaml": "untracked", ".gitignore": "\uFEFF*.key\r\nprivate/\r\n", "apps/own.key": "ignored",
		"private/a.yaml": "ignored", "terraform.tfstate": "state", ".terraform/provider": "large",
	})
	outside := sourcetest.NewRepository(t, files{"b.yaml": "outside"}).Dir
	if err := errors.Join(os.Remove(filepath.Join(repository.Dir, "gone.yaml")),
		os.Symlink(outside, filepath.Join(repository.Dir, "link"))); err != nil {
		t.Fatal(err)
	}
	const url = "https://git.example.com/fleet"
	f := mapped(t, url+"="+repository.Dir)
	first, err := f.Git(t.Context(), Git{URL: url + ".git", Tag: "any"}, nil)
	wantFiles(t, first, err, files{"apps/a.yaml": "edited", "apps/new.yaml": "untracked", "apps/forced.key": "tracked"})

	write(files{"terraform.tfstate": "later"})
	if again, err := f.Git(t.Context(), Git{URL: url}, first); again != first {
		t.Errorf("an unchanged folder gave a new artifact, or the error %v", err)
	}
	write(files{"apps/a.yaml": "again"})
	below, err := f.OCI(t.Context(), OCI{URL: "oci://git.example.com/fleet/apps"}, first)
	wantFiles(t, below, err, files{"a.yaml": "again", "new.yaml": "untracked", "forced.key": "tracked"})
	if file, err := f.File(t.Context(), url+"/apps/a.yaml"); string(file) != "again" {
		t.Errorf("one file is %q, with error %v", file, err)
	}
	// The rules of the checkout hold for a folder below its top, unless they name that very folder.
	for dir, want := range map[string]files{
		"apps": {"a.yaml": "again", "new.yaml": "untracked", "forced.key": "tracked"}, "private": {"a.yaml": "ignored"},
	} {
		part, err := mapped(t, url+"="+filepath.Join(repository.Dir, dir)).Git(t.Context(), Git{URL: url}, nil)
		wantFiles(t, part, err, want)
	}
	for _, hidden := range []string{"private", "link", ".git/refs"} {
		_, err = f.Git(t.Context(), Git{URL: url + "/" + hidden}, nil)
		wantError(t, err, "has no files")
	}
}

func TestEverySourceFollowsAMirror(t *testing.T) {
	content := files{"a.yaml": "mirrored"}
	registry, charts := sourcetest.NewRegistry(t), sourcetest.NewChartRepository(t)
	registry.Push("team/apps:latest", content)
	charts.Publish("web", "1.0.0", content)
	s3, host := sourcetest.NewS3(t, content), strings.TrimPrefix(registry.URL, "oci://")
	f := mapped(t, "https://git.example.com/a="+sourcetest.NewRepository(t, content).HTTP().URL,
		"oci://registry.example=http://"+host+"/team",
		"https://s3.example/bucket="+s3.URL+"/"+sourcetest.BucketName, "https://charts.example="+charts.URL)
	f.Logins = Logins{host: login, loginHost(s3.URL): login}

	artifact, err := f.Git(t.Context(), Git{URL: "git@git.example.com:a", Branch: "main"}, nil)
	wantFiles(t, artifact, err, content)
	artifact, err = f.OCI(t.Context(), OCI{URL: "oci://registry.example/apps"}, nil)
	wantFiles(t, artifact, err, content)
	artifact, err = f.S3(t.Context(), Bucket{Endpoint: "s3.example", Name: "bucket"}, nil)
	wantFiles(t, artifact, err, content)
	for _, sibling := range []Bucket{{Endpoint: "s3.example", Name: "bucket/other"}, {Endpoint: "s3.example/bucket", Name: "other"}} {
		_, err = f.S3(t.Context(), sibling, nil)
		wantError(t, err, " bucket")
	}
	repository := HelmRepository{URL: "https://charts.example"}
	index, err := f.HelmIndex(t.Context(), repository, nil)
	if err != nil {
		t.Fatal(err)
	}
	if artifact, err = f.Chart(t.Context(), repository, index, "web", "", nil); err != nil ||
		string(artifact.Files["a.yaml"]) != "mirrored" {
		t.Errorf("the chart is %v, with error %v", artifact, err)
	}
}

func TestTheOperatorsLoginIsOnlyForCloudSourcesOverTLS(t *testing.T) {
	repository := sourcetest.NewRepository(t, files{"v": "one"})
	secure, plain := repository.HTTPS(), repository.HTTP()
	pair := base64.StdEncoding.EncodeToString([]byte(sourcetest.User + ":" + sourcetest.Password))
	config := fmt.Sprintf("\uFEFF{\"credsStore\": \"never-run\", \"auths\": {%q: {\"auth\": %q}, %q: {\"auth\": %[2]q}}}",
		secure.URL, pair, plain.URL)
	f, err := local, error(nil)
	if f.Logins, err = ParseLogins([]byte(config)); err != nil {
		t.Fatal(err)
	}
	artifact, err := f.Git(t.Context(), Git{URL: secure.URL, Branch: "main", Credentials: Credentials{CA: secure.CA, Cloud: true}}, nil)
	wantFiles(t, artifact, err, files{"v": "one"})
	_, err = f.Git(t.Context(), Git{URL: secure.URL, Branch: "main", Credentials: Credentials{CA: secure.CA}}, nil)
	wantError(t, err, "authentication required")
	_, err = f.Git(t.Context(), Git{URL: plain.URL, Branch: "main", Credentials: Credentials{Cloud: true}}, nil)
	wantError(t, err, "plain HTTP is refused")
}
