package process

import "os"

// Self is the running program, even after its file has been removed or replaced.
const Self = "/proc/self/exe"

func executable() (string, error) { return Self, nil }

// takeName makes a child show under its component's name, where it would show as "exe".
func takeName() { _ = os.WriteFile("/proc/self/comm", []byte(os.Args[0]), 0) }
