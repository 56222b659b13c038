//go:build real

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// awaitPID reads the pid that a script writes to a file.
func (box *sandbox) awaitPID(writer *process, name string) int {
	box.t.Helper()
	var content []byte
	writer.await(name, func() bool {
		content, _ = os.ReadFile(box.path(name))
		return strings.HasSuffix(string(content), "\n")
	})
	return must(strconv.Atoi(strings.TrimSpace(string(content))))
}

func TestTofuProviderStallIsNamedWithItsStage(t *testing.T) {
	t.Parallel()
	modes := map[string]providerMode{"exec": providerSilent, "listen": providerListens, "connect": providerFrozen}
	together(t, []string{"exec", "listen", "connect"}, func(t *testing.T, stage string) {
		tf := newTofu(t, "echo $$ >provider.pid\n"+modes[stage])
		apply := tf.startApply("--hang-after", "1s")
		want := verdict{"plugin_stall", 0, tf.awaitPID(apply.process, "provider.pid"), nil}
		want.victim = apply.agentPID()

		// A slow provider is also reported at the stages on its way.
		found := apply.awaitSpans("the stall", func(all spans) spans { return all.findings().with(span.FindingStage, stage) })[0]
		want.isAllOf(t, spansSoFar(t, apply.output))
		checkHangSnapshot(t, apply, found)
		equal(t, "stage that why finds", tf.awaitWhy(want.victim, want).Stage, stage)
	})
}

func TestTofuLocalExecLeavesAChildOnItsPipe(t *testing.T) {
	t.Parallel()
	tf := newTofu(t, providerHealthy)
	tf.execExtra = "sleep 1000 & echo $! >daemon.pid"
	apply := tf.startApply("--hang-after", "1s")
	want := verdict{"pipe_held", 0, tf.awaitPID(apply.process, "daemon.pid"), []string{"fd 1 and fd 2"}}
	want.victim = apply.agentPID()

	apply.awaitSpans("the hang", func(all spans) spans { return all.findings().named("pipe_held") })
	tf.awaitWhy(want.victim, want)
	noError(t, unix.Kill(want.culprit, unix.SIGKILL))
	apply.succeed()
	// Ending the holder frees the reader, and is itself a kill from outside.
	all := withoutSlowStarts(t, apply.finish().spans)
	want.isAllOf(t, slices.DeleteFunc(all, func(s *span.Span) bool { return s.Name == "killed" && pidOf(s) == want.culprit }))
}

func TestNomadHelperKilledFromOutside(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	n := box.startNomad("--hang-after", "1s")
	n.runJob("echo $PPID >"+box.path("executor.pid")+"; sleep 1000", "running")
	executor := box.awaitPID(n.process, "executor.pid")
	killer := box.start(shell(fmt.Sprint("kill -KILL ", executor))...)

	n.awaitSpans("the kill", func(all spans) spans { return all.findings().named("killed") })
	verdict{"killed", executor, killer.pid, []string{"nomad executor", "SIGKILL"}}.isAllOf(t, withoutSlowStarts(t, n.shutDown().spans))
}

func TestJaegerShowsAHangWhileItLasts(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	j := box.startJaeger()
	agent := box.startAgent(box.agentCommand(box.agentProgram("minion")))
	w := box.watch("--pid", fmt.Sprint(agent.pid), "--hang-after", "1s", "--endpoint", "http://127.0.0.1:4317")
	began := time.Now()
	agent.submit("sleep 1000 &")

	var names []string
	tags := map[string]string{"kinspan.agent.pid": fmt.Sprint(agent.pid), "kinspan.snapshot": "true"}
	w.await("the snapshot in Jaeger", func() bool {
		return slices.ContainsFunc(j.searchTags("minion", tags), func(trace jaegerTrace) bool {
			names = nil
			warnings := trace.Warnings
			for _, s := range trace.Spans {
				names, warnings = append(names, s.OperationName), append(warnings, s.Warnings...)
			}
			// Jaeger warns of a span whose parent is missing.
			return len(warnings) == 0 && slices.Contains(names, "minion") && slices.Contains(names, "pipe_held") && slices.Contains(names, "sleep")
		})
	})
	t.Logf("%q was in Jaeger %v after --hang-after", names, time.Since(began)-time.Second)
	lacks(t, agent.stdout(), "job 1 was")
}
