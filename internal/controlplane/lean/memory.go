package lean

import (
	"runtime"
	"runtime/debug"
)

// startHeap is about what a start allocates. To collect sooner would leave a tenth less memory in use, for a fifth more CPU.
const startHeap = 160 << 20

// PutOffCollection lets a start run without one, and on huge pages.
func PutOffCollection() {
	runtime.MemProfileRate = 0
	percent := debug.SetGCPercent(-1)
	startOnHugePages(startHeap - 10<<20) // the rest holds the packages' variables, and stacks
	limit := debug.SetMemoryLimit(startHeap)
	runtime.AddCleanup(new([32]byte), func(struct{}) { debug.SetGCPercent(percent); debug.SetMemoryLimit(limit) }, struct{}{})
}

func returnGarbage() {
	leaveHugePages()
	runtime.GC() // the second collection frees what pools held, and shrinks stacks further
	debug.FreeOSMemory()
}
