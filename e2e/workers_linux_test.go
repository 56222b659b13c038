package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// forkedWorkers starts its workers after a line of input, and ends them after another. Each inherits its elders' pipes.
const forkedWorkers = `
import multiprocessing, resource, signal, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (5000, 5000))
multiprocessing.set_start_method("fork")
workers = [multiprocessing.Process(target=signal.pause) for _ in range(int(sys.argv[1]))]
input("waiting\n")
for worker in workers: worker.start()
input("started\n")
for worker in workers: worker.terminate()
for worker in workers: worker.join()
`

// pipeHoarders is the same, but each worker makes 450 pipes of its own.
const pipeHoarders = `
import os, signal, sys
input("waiting\n")
workers = []
for _ in range(int(sys.argv[1])):
    if (pid := os.fork()) == 0:
        for _ in range(450): os.pipe()
        os.kill(os.getpid(), signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    workers.append(pid)
input("started\n")
for pid in workers: os.kill(pid, signal.SIGTERM); os.kill(pid, signal.SIGCONT); os.waitpid(pid, 0)
`

type pool struct {
	*process
	input io.Writer
}

func (box *sandbox) startPool(script string, size int) pool {
	box.t.Helper()
	if testing.Short() || underRaceDetector() {
		box.t.Skip("too slow here")
	}
	cmd := box.command(needPython(box.t), "-c", script, fmt.Sprint(size))
	input := must(cmd.StdinPipe())
	p := pool{box.startCommand(cmd), input}
	p.awaitOutput("waiting")
	return p
}

func (p pool) startWorkers() {
	p.t.Helper()
	must(fmt.Fprintln(p.input))
	p.awaitOutput("started")
}

func (p pool) end() {
	p.t.Helper()
	must(fmt.Fprintln(p.input))
	p.succeed()
}

// TestForkedWorkers runs alone, since it fills the cores.
func TestForkedWorkers(t *testing.T) {
	for _, c := range []struct {
		name            string
		size            int
		stopped, adopts bool
	}{
		{name: "700", size: 700},
		{name: "2000 while the collector is stopped", size: 2000, stopped: true},
		{name: "700 that were there first", size: 700, adopts: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			box := newSandbox(t)
			workers := box.startPool(forkedWorkers, c.size)
			if c.adopts {
				workers.startWorkers()
			}
			w := box.watch("--hang-after", "1s", "--pid", fmt.Sprint(workers.pid))
			if c.stopped {
				w.freeze()
			}
			if !c.adopts {
				workers.startWorkers()
			}
			w.signal(unix.SIGCONT)
			w.awaitOutput("not recorded as a holder")
			workers.end()
			w.awaitOutput("agent exited")
			if peak := must(must(procfs.NewProc(w.pid)).NewStatus()).VmHWM; peak > 200e6 {
				t.Errorf("the collector took %d MB", peak/1e6)
			}
			all := w.stop().spans

			equal(t, "workers", len(all.processes().with(span.ExitSignal, "SIGTERM")), c.size)
			equal(t, "findings", all.kind(span.KindFinding).names(), nil)
			equal(t, "incomplete spans", len(all.with(span.Incomplete, "true")), 0)
			pipes := all.kind(span.KindPipe).with(span.Adopted, "")
			if !c.adopts {
				equal(t, "pipes", len(pipes), 2*c.size)
				hasAttrs(t, pipes[100], attrs{span.Truncated: "true"})
				hasAttrs(t, pipes[len(pipes)-1], attrs{span.Truncated: ""})
			}
		})
	}
}

func TestTheCgroupsMemoryLimitIsRespected(t *testing.T) {
	const size = 280
	procs := newMemoryCgroup(t)
	for _, name := range []string{"memory.max", "memory.limit_in_bytes"} {
		if limit := filepath.Join(filepath.Dir(procs), name); len(must(filepath.Glob(limit))) > 0 {
			noError(t, os.WriteFile(limit, []byte("128M"), 0))
		}
	}
	box := newSandbox(t)
	box.env = []string{"KINSPAN_RING_SIZE=16MiB"} // so that a busy host can't cause a loss
	workers := box.startPool(pipeHoarders, size)
	w := box.startTracer("watch", []string{"--pid", fmt.Sprint(workers.pid)}, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, procs}, cmd.Args)
	})
	w.awaitOutput("ready")
	workers.startWorkers()
	w.awaitOutput("new pipes and listeners are not followed")
	workers.end()
	run := w.stop()

	equal(t, "workers", len(run.spans.processes().with(span.ExitSignal, "SIGTERM")), size)
	equal(t, "lines about that table", strings.Count(run.stderr, `"table":"descriptors"`), 1)
}

// Each child is a job, and the look at each reads the agent's table, which has an entry for every one of them.
func TestLooksAtManyJobsTakeLittleMemory(t *testing.T) {
	if testing.Short() || underRaceDetector() {
		t.Skip("too slow here")
	}
	box := newSandbox(t)
	cmd := box.command(box.compile("crowd", crowdSource), "children", "1250")
	input := must(cmd.StdinPipe())
	agent := box.startCommand(cmd)
	agent.awaitOutput("full")
	w := box.watch("--pid", fmt.Sprint(agent.pid))
	time.Sleep(4 * time.Second) // for the first looks, which come at 1 s
	if peak := must(must(procfs.NewProc(w.pid)).NewStatus()).VmHWM; peak > 150e6 {
		t.Errorf("the collector took %d MB", peak/1e6)
	}
	check(input.Close())
	agent.succeed()
	equal(t, "findings", w.stop().spans.kind(span.KindFinding).names(), nil)
}
