package store

import (
	"fmt"
	"os"
	"testing"

	"github.com/prometheus/procfs"
)

func TestTheDatabasesPagesAreReleasedAndReadAgain(t *testing.T) {
	s := must(Embed(t.Context(), t.TempDir(), make([]byte, KeySize)))
	defer s.Close()
	const count, size = 32, 1 << 20
	for i := range count {
		must(s.client.Put(t.Context(), fmt.Sprint(tenantPrefix("a"), i), string(make([]byte, size))))
	}
	s.embedded.server.Server.Backend().ForceCommit()
	mapped := func() int64 {
		status := must(must(procfs.NewProc(os.Getpid())).NewStatus())
		return int64(status.RssFile + status.RssShmem)
	}
	content, before := must(s.TenantSize(t.Context(), "a")), mapped()
	s.embedded.releasePages()
	if released := before - mapped(); released < count*size/2 {
		t.Errorf("%d bytes were released", released)
	}
	if again := must(s.TenantSize(t.Context(), "a")); again != content {
		t.Errorf("%d bytes are read, of %d", again, content)
	}
}
