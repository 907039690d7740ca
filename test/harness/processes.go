package harness

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/procfs"
)

// Process is a running program.
type Process struct {
	PID int
	// Command is its name and arguments.
	Command string
}

// Components lists the processes, other than the server, that name its data folder.
func (s *Server) Components(t testing.TB) (found []Process) {
	t.Helper()
	for _, process := range processes(t) {
		if strings.Contains(process.Command, s.Dir+"/clusters/") {
			found = append(found, process)
		}
	}
	return found
}

func processes(t testing.TB) (all []Process) {
	procs, err := procfs.AllProcs()
	if err != nil { // macOS
		for line := range strings.Lines(Run(t, exec.Command("ps", "-axww", "-o", "pid=,command="))) {
			pid, command, _ := strings.Cut(strings.TrimSpace(line), " ")
			all = append(all, Process{Must(strconv.Atoi(pid)), command})
		}
	}
	for _, proc := range procs {
		if args, err := proc.CmdLine(); err == nil {
			all = append(all, Process{proc.PID, strings.Join(args, " ")})
		}
	}
	return all
}
