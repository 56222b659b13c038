package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// floodSize long paths are more than twice what the ring holds.
const floodSize = 2400

type floodTruth struct{ Writes, Survivor int }

// flooder fills the ring, and only then starts a child that lives on.
var flooder = newActor("flooder", func([]string) floodTruth {
	long := strings.Repeat("./", 2000) + "."
	for i := range floodSize {
		check(unix.Chmod(long[:len(long)-2*max(0, i-400)], 0o755)) // ever shorter, to fill the last gap
		check(unix.Chmod(long, 0o755))
	}
	survivor := spawn(shell("exec sleep 1000 >&-"))
	return floodTruth{2 * floodSize, survivor}
})

func TestLossIsCountedLoggedMarkedAndOvercome(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	agent := box.startPlainAgent()
	w := box.watch("--pid", fmt.Sprint(agent.pid))
	before := agent.do("exit 1")
	w.awaitSpans("the job before", func(all spans) spans { return all.ofPID(before) })

	w.freeze()
	flooding := agent.do("exec " + strings.Join(flooder.argv(), " ") + " >flood")
	truth := flooder.truth(t, readFile(t, box.path("flood")))
	w.signal(unix.SIGCONT)

	w.awaitOutput("lost events")
	// Its exit was lost, so only a rescan can end its span.
	vanished := w.awaitSpans("the flooding job", func(all spans) spans { return all.processes().ofPID(flooding) }).one(t)
	after := agent.do("exit 2")
	noError(t, must(os.FindProcess(truth.Survivor)).Kill())
	w.awaitSpans("the child whose fork was lost", func(all spans) spans { return all.processes().ofPID(truth.Survivor) })
	run := w.stop()

	all := run.spans
	hasAttrs(t, vanished, attrs{span.Incomplete: "true", "process.exit.code": ""})
	hasAttrs(t, all.process(t, truth.Survivor), attrs{span.Incomplete: "true", span.ExitSignal: "SIGKILL", span.AgentPID: fmt.Sprint(agent.pid)})
	hasAttrs(t, all.process(t, before), attrs{span.Incomplete: "", "process.exit.code": "1"})
	hasAttrs(t, all.process(t, after), attrs{span.Incomplete: "", "process.exit.code": "2"})

	lost := 0
	for _, line := range logOf(t, run.stderr) {
		lost += line.Lost
	}
	// Besides the writes, a few records of the two processes went.
	if missing := truth.Writes - len(all.kind(span.KindACL)); missing <= 0 || lost < missing || lost > missing+100 {
		t.Errorf("%d writes have no span, and the log counts %d lost events", missing, lost)
	}
}
