package e2e

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

type threadedCommand struct{ Thread, PID, Code int }

var twentyThreads = newActor("twenty-threads", func([]string) []threadedCommand {
	commands := make([]threadedCommand, 20)
	gate, opener := newPipe()
	var started, ended sync.WaitGroup
	started.Add(len(commands))
	for i := range commands {
		ended.Go(func() {
			runtime.LockOSThread()
			pid := spawn(shell(fmt.Sprintf("read _ <&3; exit %d", i)), gate)
			commands[i] = threadedCommand{unix.Gettid(), pid, i}
			started.Done()
			reap(pid)
		})
	}
	started.Wait()
	check(unix.Close(opener))
	ended.Wait()
	return commands
})

func TestTwentyThreadsKeepTheirOwnExitCodes(t *testing.T) {
	t.Parallel()
	all, commands := runActor(newSandbox(t), twentyThreads)

	equal(t, "processes", len(all.processes()), 21)
	for _, c := range commands {
		s := all.process(t, c.PID)
		hasAttrs(t, s, attrs{"process.exit.code": fmt.Sprint(c.Code), span.SpawnThread: fmt.Sprint(c.Thread), span.SpawnConcurrent: "19"})
		equal(t, "failed", s.Failed, c.Code != 0)
	}
}
