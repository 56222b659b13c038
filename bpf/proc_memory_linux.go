package bpf

import (
	"sync"
	"time"
)

// memoryPatience is far more than a read takes, unless the process is stuck in the kernel with its memory locked.
const memoryPatience = 2 * time.Second

// stuckReads are the names of files whose reads were left behind, and have not returned.
var stuckReads sync.Map

// readMemory is readCapped for the files that come from a process's memory, cmdline and environ.
// It gives up on one that blocks, as in a page fault on a dead file server, and on that file until it is freed.
func readMemory(name string, limit int64) []byte {
	if _, stuck := stuckReads.Load(name); stuck {
		return nil
	}
	read, patience := make(chan []byte, 1), time.NewTimer(memoryPatience)
	defer patience.Stop()
	go func() { read <- readCapped(name, limit) }()
	select {
	case content := <-read:
		return content
	case <-patience.C:
		stuckReads.Store(name, true)
		go func() {
			<-read
			stuckReads.Delete(name)
		}()
		return nil
	}
}
