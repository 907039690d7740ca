package sourcetest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// What the storage servers hold, and what the blob server wants.
const (
	BucketName = "manifests"
	AccountKey = "YWNjb3VudC1rZXktZm9yLXRlc3Rz"
	SASToken   = "sv=2024-11-04&sp=rl&sig=signature-for-tests" // Only the test's own server accepts it.
)

// Storage is a server of one bucket or container.
type Storage struct {
	*Server
	// Put adds or replaces files.
	Put func(Files)
}

// NewS3 serves a bucket to requests signed as User.
func NewS3(t testing.TB, files Files) *Storage {
	t.Helper()
	backend := s3mem.New()
	must(t, backend.CreateBucket(BucketName))
	s3 := gofakes3.New(backend).Server()
	s := &Storage{Server: serve(t, false, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential="+User+"/") {
			http.Error(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>", http.StatusForbidden)
			return
		}
		s3.ServeHTTP(w, r)
	}))}
	s.Put = func(files Files) {
		for name, content := range files {
			metadata := map[string]string{"Last-Modified": "Mon, 02 Jan 2006 15:04:05 GMT"}
			_, err := backend.PutObject(BucketName, name, metadata, strings.NewReader(content), int64(len(content)), nil)
			must(t, err)
		}
	}
	s.Put(files)
	return s
}

// NewBlobs serves a container to requests with SASToken, or signed with AccountKey.
func NewBlobs(t testing.TB, files Files) *Storage {
	t.Helper()
	const account = "account"
	var mu sync.Mutex
	blobs := maps.Clone(files)
	server := serve(t, false, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		name := strings.TrimPrefix(r.URL.Path, "/"+account+"/"+BucketName)
		switch {
		case r.URL.Query().Get("sig") != "signature-for-tests" && r.Header.Get("Authorization") != sharedKey(account, r):
			w.Header().Set("x-ms-error-code", "AuthenticationFailed")
			w.WriteHeader(http.StatusForbidden)
		case name == "":
			listing := ""
			for _, name := range slices.Sorted(maps.Keys(blobs)) {
				listing += fmt.Sprintf("<Blob><Name>%s</Name><Properties><Etag>%x</Etag></Properties></Blob>",
					html.EscapeString(name), sha256.Sum256([]byte(blobs[name])))
			}
			w.Header().Set("Content-Type", "application/xml")
			_, _ = io.WriteString(w, "<EnumerationResults><Blobs>"+listing+"</Blobs></EnumerationResults>")
		default:
			_, _ = io.WriteString(w, blobs[name[1:]])
		}
	}))
	server.URL += "/" + account
	return &Storage{Server: server, Put: func(files Files) {
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(blobs, files)
	}}
}

// sharedKey is the header that a plain GET signed with AccountKey carries.
func sharedKey(account string, r *http.Request) string {
	signed := "GET" + strings.Repeat("\n", 12)
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-ms-") {
			signed += lower + ":" + r.Header.Get(name) + "\n"
		}
	}
	signed += "/" + account + r.URL.EscapedPath()
	for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
		signed += "\n" + name + ":" + r.URL.Query().Get(name)
	}
	key, _ := base64.StdEncoding.DecodeString(AccountKey)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(signed))
	return "SharedKey " + account + ":" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
