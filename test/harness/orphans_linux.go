package harness

import "syscall"

// dieWithTest keeps a test that panics from leaving its servers running.
var dieWithTest = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
