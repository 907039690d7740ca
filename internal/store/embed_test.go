package store

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOldLogFilesGoAndTheirContentStays(t *testing.T) {
	dir, key := t.TempDir(), make([]byte, KeySize)
	logFiles := func() int { return len(must(filepath.Glob(filepath.Join(dir, "data/member/wal/*.wal")))) }
	s := must(Embed(t.Context(), dir, key))
	const writes = entriesPerSnapshot + 100
	value := string(make([]byte, 3*logFileBytes/entriesPerSnapshot))
	for i := range writes {
		must(s.client.Put(t.Context(), fmt.Sprint(tenantPrefix("a"), i), value))
	}
	size := must(s.TenantSize(t.Context(), "a"))
	for range 2 { // etcd drops files as it starts, so the second start is without them
		s.Close()
		s = must(Embed(t.Context(), dir, key))
		for deadline := time.Now().Add(time.Minute); logFiles() > 2; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d log files are left", logFiles())
			}
		}
		if left := must(s.TenantSize(t.Context(), "a")); left != size || size < int64(writes*len(value)) {
			t.Errorf("%d bytes of %d are left", left, size)
		}
	}
	s.Close()
}
