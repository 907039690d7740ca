// Package source fetches Git repositories, buckets, OCI artifacts and Helm
// charts into memory. What it fetches is untrusted: no content touches the
// host's disk, every connection passes an address guard, and size is capped.
package source

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// The caps of a Fetcher that sets none.
const (
	DefaultMaxBytes = 100 << 20
	DefaultMaxFiles = 20_000
)

// ErrTooLarge marks a source that is past a cap.
var ErrTooLarge = errors.New("the source is too large")

// Fetcher downloads sources. The zero value is the strictest.
//
// Each fetch takes the artifact that the same request last gave, or nil, and
// returns that very artifact if the source has not changed.
type Fetcher struct {
	// AllowLoopback admits destinations on the host's loopback interface.
	AllowLoopback bool
	// MaxBytes caps one source, both as downloaded and as unpacked.
	MaxBytes int64
	// MaxFiles caps the files and folders of one source.
	MaxFiles int
}

// Artifact is one revision of a source. It is never changed once returned.
type Artifact struct {
	Revision string
	Files    Tree

	// index is that of a chart repository, parsed once for all its charts.
	index *chartIndex

	// These let the next fetch ask for changes in one request.
	etag, lastModified string
	puller             *remote.Puller
}

// Credentials hold whatever a source's protocol needs; the rest is ignored.
type Credentials struct {
	// Password is also an S3 secret key, or the passphrase of SSHKey.
	Username, Password string
	BearerToken        string

	CA, ClientCertificate, ClientKey []byte
	SSHKey, KnownHosts               []byte

	AccountKey, SASToken string
}

func (f Fetcher) maxBytes() int64 { return cmp.Or(f.MaxBytes, DefaultMaxBytes) }
func (f Fetcher) maxFiles() int   { return cmp.Or(f.MaxFiles, DefaultMaxFiles) }

func (f Fetcher) errTooManyBytes() error {
	return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, f.maxBytes())
}

func (f Fetcher) errTooManyFiles() error {
	return fmt.Errorf("%w: the limit is %d files", ErrTooLarge, f.maxFiles())
}
