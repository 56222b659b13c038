package e2e

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kinspan/kinspan/collector/span"
)

// churner runs commands from many threads until its input ends. Each fork
// catches the other threads' pipes, and each descriptor's number is reused at once.
var churner = newActor("churner", func([]string) map[int]uint64 {
	var (
		lock    sync.Mutex
		pipes   = map[int]uint64{} // by the pid that wrote to each
		stop    atomic.Bool
		threads sync.WaitGroup
	)
	for range 8 {
		threads.Go(func() {
			for n := 0; n < 25 || !stop.Load(); n++ {
				read, write := newPipe()
				inode, output := inodeOf(read), os.NewFile(uintptr(read), "output")
				pid := spawn(shell("exit 3"), write)
				check(os.NewFile(uintptr(write), "").Close())
				must(io.Copy(io.Discard, output))
				check(output.Close())
				reap(pid)
				lock.Lock()
				pipes[pid] = inode
				lock.Unlock()
			}
		})
	}
	fmt.Println("started")
	must(io.Copy(io.Discard, os.Stdin))
	stop.Store(true)
	threads.Wait()
	return pipes
})

func TestConcurrentJobsKeepTheirOwnPipes(t *testing.T) {
	t.Parallel()
	all, pipes := runActor(newSandbox(t), churner)

	agent := agentOf(t, all)
	equal(t, "processes", len(all.processes()), len(pipes)+1)
	equal(t, "pipes", len(all.kind(span.KindPipe)), len(pipes))
	for pid, inode := range pipes {
		pipe := all.with(span.PipeID, fmt.Sprint(inode)).one(t)
		equal(t, "the agent's transfers", len(transfers(pipe, pidOf(agent))), 4)
		equal(t, "the child's transfers", len(transfers(pipe, pid)), 2)
		equal(t, "all transfers", len(pipe.Events), 6)
	}
}

func TestAdoptingABusyAgentLeavesNothingOpen(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	cmd := box.command(churner.argv()...)
	input := must(cmd.StdinPipe())
	agent := box.startCommand(cmd)
	agent.awaitOutput("started")
	w := box.watch("--pid", fmt.Sprint(agent.pid))
	w.awaitSpans("a job", func(all spans) spans { return all.processes().with(span.Adopted, "") })
	noError(t, input.Close())
	agent.succeed()
	all := w.stop().spans.activity()

	equal(t, "spans left open", all.with(span.Unfinished, "true").names(), nil)
	equal(t, "spans of the agent", len(all.with(span.AgentPID, fmt.Sprint(agent.pid))), len(all))
	jobs := all.processes().with(span.Adopted, "")
	equal(t, "jobs with their exit code", len(jobs.with("process.exit.code", "3")), len(jobs))
}
