package source

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/aksle-dev/aksle/internal/source/sourcetest"
)

type files = sourcetest.Files

var (
	local = Fetcher{AllowLoopback: true}
	login = Credentials{Username: sourcetest.User, Password: sourcetest.Password}
)

func wantFiles(t *testing.T, artifact *Artifact, err error, want files) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	got := files{}
	for name, data := range artifact.Files {
		got[name] = string(data)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("files (-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got error %v, want one with %q", err, part)
	}
}

// everySource starts each kind of server, and returns a fetch and a way to change what it serves.
func everySource(t *testing.T, run func(*testing.T, *sourcetest.Server, func(Fetcher, *Artifact) (*Artifact, error), func(files))) {
	t.Helper()
	first := files{"apps/a b.yaml": "one"}
	t.Run("git", func(t *testing.T) {
		repository := sourcetest.NewRepository(t, first)
		server := repository.HTTP()
		run(t, server, func(f Fetcher, known *Artifact) (*Artifact, error) {
			return f.Git(t.Context(), Git{URL: server.URL, Branch: "main"}, known)
		}, func(next files) { repository.Commit(next) })
	})
	t.Run("s3", func(t *testing.T) {
		s3 := sourcetest.NewS3(t, first)
		run(t, s3.Server, func(f Fetcher, known *Artifact) (*Artifact, error) {
			return f.S3(t.Context(), Bucket{Endpoint: s3.URL, Name: sourcetest.BucketName, Insecure: true, Credentials: login}, known)
		}, s3.Put)
	})
	for name, c := range map[string]Credentials{
		"blob key": {AccountKey: sourcetest.AccountKey}, "blob SAS": {SASToken: "?" + sourcetest.SASToken},
	} {
		t.Run(name, func(t *testing.T) {
			blobs := sourcetest.NewBlobs(t, first)
			run(t, blobs.Server, func(f Fetcher, known *Artifact) (*Artifact, error) {
				return f.AzureBlob(t.Context(), Bucket{Endpoint: blobs.URL, Name: sourcetest.BucketName, Credentials: c}, known)
			}, blobs.Put)
		})
	}
	t.Run("oci", func(t *testing.T) {
		registry := sourcetest.NewRegistry(t)
		registry.Push("apps:latest", first)
		run(t, registry.Server, func(f Fetcher, known *Artifact) (*Artifact, error) {
			return f.OCI(t.Context(), OCI{URL: registry.URL + "/apps", Insecure: true, Credentials: login}, known)
		}, func(next files) { registry.Push("apps:latest", next) })
	})
}

func TestUnchangedSourceCostsOneRequest(t *testing.T) {
	everySource(t, func(t *testing.T, server *sourcetest.Server, fetch func(Fetcher, *Artifact) (*Artifact, error), change func(files)) {
		first, err := fetch(local, nil)
		wantFiles(t, first, err, files{"apps/a b.yaml": "one"})
		before := server.Requests()
		if again, err := fetch(local, first); again != first || server.Requests() != before+1 {
			t.Fatalf("same artifact: %t, after %d requests, error %v", again == first, server.Requests()-before, err)
		}
		change(files{"apps/a b.yaml": "two"})
		second, err := fetch(local, first)
		wantFiles(t, second, err, files{"apps/a b.yaml": "two"})
	})
}

func TestCaps(t *testing.T) {
	everySource(t, func(t *testing.T, _ *sourcetest.Server, fetch func(Fetcher, *Artifact) (*Artifact, error), change func(files)) {
		change(files{"a": strings.Repeat("a", 60_000), "b": strings.Repeat("a", 60_001), "c": "c"})
		for limit, f := range map[string]Fetcher{"100000 bytes": {MaxBytes: 100_000}, "2 files": {MaxFiles: 2}} {
			f.AllowLoopback = true
			_, err := fetch(f, nil)
			wantError(t, err, "the source is too large: the limit is "+limit)
		}
	})
}

func TestEverySourceIsGuarded(t *testing.T) {
	everySource(t, func(t *testing.T, server *sourcetest.Server, fetch func(Fetcher, *Artifact) (*Artifact, error), _ func(files)) {
		before := server.Requests()
		_, err := fetch(Fetcher{}, nil)
		wantError(t, err, "127.0.0.1 is loopback")
		if server.Requests() != before || strings.Contains(err.Error(), "signature-for-tests") {
			t.Fatalf("%d requests arrived; error: %v", server.Requests()-before, err)
		}
	})
}

func TestAddressGuard(t *testing.T) {
	for address, want := range map[string][2]bool{ // Allowed without and with AllowLoopback.
		"203.0.113.7:443": {true, true}, "10.1.2.3:22": {true, true}, "[2001:db8::1]:443": {true, true},
		"127.0.0.1:80": {false, true}, "127.9.9.9:80": {false, true}, "[::1]:80": {false, true},
		"0.0.0.0:80": {false, true}, "[::]:80": {false, true}, "[::ffff:127.0.0.1]:80": {false, true},
		"169.254.169.254:80": {}, "[::ffff:169.254.169.254]:80": {}, "[64:ff9b::a9fe:a9fe]:80": {},
		"[fe80::1%eth0]:80": {}, "168.63.129.16:80": {}, "[fd00:ec2::254]:80": {}, "224.0.0.1:80": {},
	} {
		for i, f := range []Fetcher{{}, local} {
			if err := f.dialer().Control("tcp", address, nil); (err == nil) != want[i] || err != nil && !errors.Is(err, ErrForbiddenAddress) {
				t.Errorf("%s with AllowLoopback %t: %v", address, f.AllowLoopback, err)
			}
		}
	}
}

func TestWrongStorageCredentials(t *testing.T) {
	s3, blobs, registry := sourcetest.NewS3(t, nil), sourcetest.NewBlobs(t, nil), sourcetest.NewRegistry(t)
	wrong := Credentials{Username: "stranger", Password: "wrong", AccountKey: "d3Jvbmc="}
	_, err := local.S3(t.Context(), Bucket{Endpoint: s3.URL, Name: sourcetest.BucketName, Insecure: true, Credentials: wrong}, nil)
	wantError(t, err, "Access Denied")
	_, err = local.S3(t.Context(), Bucket{Endpoint: s3.URL, Name: sourcetest.BucketName, Credentials: login}, nil)
	wantError(t, err, "plain HTTP is refused")
	_, err = local.AzureBlob(t.Context(), Bucket{Endpoint: blobs.URL, Name: sourcetest.BucketName, Credentials: wrong}, nil)
	wantError(t, err, "403 AuthenticationFailed")
	_, err = local.OCI(t.Context(), OCI{URL: registry.URL + "/apps", Insecure: true, Credentials: wrong}, nil)
	wantError(t, err, "401")
}

func TestOCIReferences(t *testing.T) {
	registry := sourcetest.NewRegistry(t)
	digests := map[string]string{}
	for _, tag := range []string{"1.0.0", "1.2.0", "2.0.0"} {
		digests[tag] = registry.Push("apps:"+tag, files{"v": tag})
	}
	for want, o := range map[string]OCI{"1.0.0": {Digest: digests["1.0.0"]}, "1.2.0": {SemVer: "1.x"}, "2.0.0": {Tag: "2.0.0"}} {
		o.URL, o.Insecure, o.Credentials = registry.URL+"/apps", true, login
		artifact, err := local.OCI(t.Context(), o, nil)
		wantFiles(t, artifact, err, files{"v": want})
		if !strings.HasSuffix(artifact.Revision, digests[want]) {
			t.Errorf("revision %s lacks digest %s", artifact.Revision, digests[want])
		}
	}
}

func TestArchiveCannotClimbOut(t *testing.T) {
	_, err := local.ChartArchive(sourcetest.Archive(t, "", files{"a/../../b": "x"}), "")
	wantError(t, err, "leads out of the source")
}

func TestCharts(t *testing.T) {
	charts, registry := sourcetest.NewChartRepository(t), sourcetest.NewRegistry(t)
	for _, version := range []string{"1.0.0", "1.10.0", "1.9.0", "2.0.0"} {
		charts.Publish("web", version, files{"values.yaml": version})
		registry.PushChart("web", version, files{"values.yaml": version})
	}
	indexed := HelmRepository{URL: charts.URL}
	index, err := local.HelmIndex(t.Context(), indexed, nil)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := local.HelmIndex(t.Context(), indexed, index); again != index || charts.Requests() != 2 {
		t.Fatalf("an unchanged index was fetched again: %d requests, error %v", charts.Requests(), err)
	}
	for _, repository := range []HelmRepository{indexed, {URL: registry.URL + "/charts", Insecure: true, Credentials: login}} {
		chart, err := local.Chart(t.Context(), repository, index, "web", "^1", nil)
		wantFiles(t, chart, err, files{"Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.10.0\n", "values.yaml": "1.10.0"})
		_, err = local.Chart(t.Context(), repository, index, "web", "3.0.0", nil)
		wantError(t, err, `no version matches "3.0.0"`)
	}
}
