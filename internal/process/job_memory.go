package process

import (
	"os"
	"runtime/metrics"
	"sync"
)

// Each job may have ownJobMemory. Beyond that they share sharedJobMemory, and the largest is ended when it is used up.
const (
	ownJobMemory    = 128 << 20
	sharedJobMemory = 1 << 30
)

// jobSizes holds what each running job last said of its size. Jobs measure themselves, which needs no /proc.
type jobSizes struct {
	mu       sync.Mutex
	sizes    map[*os.Process]int64
	outgrown map[*os.Process]bool
}

var jobs = jobSizes{sizes: map[*os.Process]int64{}, outgrown: map[*os.Process]bool{}}

func (j *jobSizes) record(child *os.Process, size int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.outgrown[child] {
		return
	}
	j.sizes[child] = size
	shared, largest := int64(0), child
	for other, size := range j.sizes {
		if shared += max(size-ownJobMemory, 0); size > j.sizes[largest] {
			largest = other
		}
	}
	if shared > sharedJobMemory {
		_ = largest.Kill() // it may just have ended
		j.outgrown[largest] = true
		delete(j.sizes, largest)
	}
}

// forget reports whether the job was ended for its size.
func (j *jobSizes) forget(child *os.Process) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	defer delete(j.outgrown, child)
	delete(j.sizes, child)
	return j.outgrown[child]
}

// JobMemory returns the bytes that all running jobs use.
func JobMemory() (total int64) {
	jobs.mu.Lock()
	defer jobs.mu.Unlock()
	for _, size := range jobs.sizes {
		total += size
	}
	return total
}

func ownMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
