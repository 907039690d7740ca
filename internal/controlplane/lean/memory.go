package lean

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// startHeap is about what a start allocates. To collect sooner would leave a tenth less memory in use, for a fifth more CPU.
	startHeap = 160 << 20
	// A cluster that allocates less than quietBytes in a restInterval is at rest.
	restInterval, quietBytes = time.Second, 1 << 20
	worthReturning           = 8 << 20
)

// ManageMemory puts off the first collection, and from then on returns garbage to the system whenever the cluster comes to rest.
func ManageMemory() {
	runtime.MemProfileRate = 0
	percent := debug.SetGCPercent(-1)
	startOnHugePages(startHeap - 10<<20)
	limit := debug.SetMemoryLimit(startHeap)
	runtime.AddCleanup(new([32]byte), func(struct{}) { debug.SetGCPercent(percent); debug.SetMemoryLimit(limit) }, struct{}{})
	go func() {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		var before, returned uint64
		for range time.Tick(restInterval) {
			metrics.Read(sample)
			now := sample[0].Value.Uint64()
			if now-before < quietBytes && now-returned > worthReturning {
				leaveHugePages()
				runtime.GC() // the second collection frees what pools held, and shrinks stacks further
				debug.FreeOSMemory()
				returned = now
			}
			before = now
		}
	}()
}
