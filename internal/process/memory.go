package process

import "github.com/prometheus/procfs"

func status(pid int) procfs.ProcStatus {
	var status procfs.ProcStatus
	if proc, err := procfs.NewProc(pid); err == nil {
		status, _ = proc.NewStatus() // a process that has just ended uses nothing
	}
	return status
}

// Private returns the bytes of memory that a process shares with no other. It is 0 where there is no /proc.
func Private(pid int) int64 { return int64(status(pid).RssAnon) }

// Resident is Private with the pages of the files that the process has mapped.
func Resident(pid int) int64 { return int64(status(pid).VmRSS) }
