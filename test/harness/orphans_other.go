//go:build !linux

package harness

import "syscall"

var dieWithTest *syscall.SysProcAttr
