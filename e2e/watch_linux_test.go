package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

func (box *sandbox) startPlainAgent() *runningAgent {
	box.t.Helper()
	return box.startAgent(box.agentCommand(must(os.Executable())))
}

type logLine struct {
	Level, Message string
	Lost           int
}

// logOf parses a collector's stderr, every line of which must be JSON.
func logOf(t *testing.T, stderr string) (lines []logLine) {
	t.Helper()
	for text := range strings.Lines(stderr) {
		var line logLine
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestWatchSendsAJobAsItEndsAndOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := box.startPlainAgent()
	w := box.watch("--pid", fmt.Sprint(agent.pid))

	job := agent.do("exit 3")
	w.awaitSpans("the job", func(all spans) spans { return all.processes().ofPID(job) })
	noError(t, box.inside(func() error { return connectBlocking(agent.Socket) }))
	agent.signal(unix.SIGKILL)
	w.awaitSpans("the helper's end", func(all spans) spans { return all.processes().ofPID(agent.Helper) })
	run := w.stop()

	hasAttrs(t, run.spans.process(t, agent.pid), attrs{span.ExitSignal: "SIGKILL", span.ExitSenderPID: fmt.Sprint(os.Getpid()), span.Unfinished: ""})
	equal(t, "unfinished", run.spans.activity().with(span.Unfinished, "true").names(), nil)
	equal(t, "a bystander's connects", run.spans.kind(span.KindConnect).names(), nil)
	equal(t, "the first line of the log", logOf(t, run.stderr)[0], logLine{Level: "info", Message: "ready"})
}

func TestWatchPrintsJobsWithNoDestination(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := box.startPlainAgent()
	w := box.start(kinspanBin(t), "watch", "--pid", fmt.Sprint(agent.pid))
	w.awaitOutput("ready")

	job := agent.do("exit 37")
	w.awaitOutput("exit 37")
	contains(t, w.stdout(), fmt.Sprint(job))
}

// adoptee waits for input, and then uses what it opened before it was traced.
var adoptee = newActor("adoptee", func([]string) *pipeStory {
	listener := listenOn("[::1]:7000", 1)
	read, write := newPipe()
	s := newPipeStory(read)
	child := must(syscall.ForkExec("/bin/sh", shell("read _"), &syscall.ProcAttr{Files: []uintptr{uintptr(read)}}))
	check(unix.Close(read))
	fmt.Println("started")
	must(os.Stdin.Read(make([]byte, 1)))

	check(connectBlocking("[::1]:7000"))
	acceptOne(listener)
	check(unix.Close(listener))
	s.close(s.did("gain", write, "write", "scan"), "write")
	s.Transfers[reap(child)] = []string{"gain 0 read scan", "release 0 read exit"}
	return s
})

func TestAdoptedPipesAndListenersAreFollowed(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	cmd := box.command(adoptee.argv()...)
	input := must(cmd.StdinPipe())
	agent := box.startCommand(cmd)
	agent.awaitOutput("started")
	w := box.watch("--pid", fmt.Sprint(agent.pid))
	must(fmt.Fprintln(input))
	story := adoptee.truth(t, agent.succeed().stdout)
	all := w.stop().spans

	story.verify(t, all)
	equal(t, "sockets", socketLines(all.activity()), []string{"listen tcp ::1 7000 accepted 1", "connect tcp ::1 7000 x1"})
	equal(t, "spans in the trace of the daemon's own connect", len(all.inTrace(all.kind(span.KindConnect).one(t).Trace)), 1)
}

func TestWatchStopsWhileItsOutputAwaitsAReader(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	noError(t, unix.Mkfifo(box.path("fifo"), 0o600))
	w := box.start(kinspanBin(t), "watch", "--name", uniqueName("none-"), "--output", box.path("fifo"))
	w.await("the open", func() bool {
		return slices.ContainsFunc(must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/wchan", w.pid))), func(path string) bool {
			function, _ := os.ReadFile(path) // the thread may have gone
			return strings.HasPrefix(string(function), "wait_for_partner") || strings.HasPrefix(string(function), "fifo_open")
		})
	})
	w.signal(unix.SIGTERM)
	w.succeed()
}
