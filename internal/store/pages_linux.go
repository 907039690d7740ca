package store

import (
	"os"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// releasePages leaves the database's pages to the system's cache, from which they come back when they are read.
// Mapped, those of all sleeping clusters would count as the server's memory.
func (e *embedded) releasePages() {
	reading := e.server.Server.Backend().ConcurrentReadTx() // while it lasts, the file stays mapped where it is
	defer reading.RUnlock()
	self, err := procfs.NewProc(os.Getpid())
	if err != nil {
		return
	}
	var file unix.Stat_t
	mappings, _ := self.ProcMaps() // without them the pages stay, and count
	if unix.Stat(e.dir+"/data/"+databaseFile, &file) != nil {
		return
	}
	for _, m := range mappings {
		if m.Inode == file.Ino && m.Perms.Shared && !m.Perms.Write && strings.HasSuffix(m.Pathname, databaseFile) {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, unix.MADV_DONTNEED)
		}
	}
}

const databaseFile = "member/snap/db"
