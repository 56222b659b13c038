package e2e

import (
	"os/exec"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// tracer is a running `kinspan run` or `kinspan watch` that writes a trace file.
type tracer struct {
	*process
	output string
}

// traced is how a tracer ended, and all that it wrote.
type traced struct {
	result
	spans  spans
	output string
}

// run traces a command to its end. The arguments are those of `kinspan run`: flags, then the command.
func (box *sandbox) run(args ...string) traced {
	box.t.Helper()
	return box.startRun(args...).finish()
}

func (box *sandbox) startRun(args ...string) *tracer {
	box.t.Helper()
	return box.startTracer("run", args, nil)
}

// watch starts `kinspan watch`, and returns once it is ready.
func (box *sandbox) watch(flags ...string) *tracer {
	box.t.Helper()
	w := box.startTracer("watch", flags, nil)
	w.awaitOutput("ready")
	return w
}

// startTracer lets adjust, unless it is nil, change the command before it starts.
func (box *sandbox) startTracer(subcommand string, args []string, adjust func(*exec.Cmd)) *tracer {
	box.t.Helper()
	output := box.path(uniqueName("trace-") + ".jsonl")
	cmd := box.command(slices.Concat([]string{kinspanBin(box.t), subcommand, "--output", output}, args)...)
	if adjust != nil {
		adjust(cmd)
	}
	return &tracer{box.startCommand(cmd), output}
}

// runActor traces an actor, which must succeed.
func runActor[Truth any](box *sandbox, a actor[Truth], flags ...string) (spans, Truth) {
	box.t.Helper()
	run := box.startRun(append(slices.Clone(flags), a.argv()...)...)
	truth := a.truth(box.t, run.succeed().stdout)
	return run.finish().spans, truth
}

// awaitSpans returns what pick finds among the spans written so far, once it finds any.
func (tr *tracer) awaitSpans(what string, pick func(spans) spans) (found spans) {
	tr.t.Helper()
	tr.await(what, func() bool {
		found = pick(spansSoFar(tr.t, tr.output))
		return len(found) > 0
	})
	return found
}

// finish waits for the tracer to end by itself.
func (tr *tracer) finish() traced {
	tr.t.Helper()
	r := tr.wait()
	all := spansSoFar(tr.t, tr.output)
	logOnFailure(tr.t, r, all)
	if len(all) == 0 {
		return traced{r, nil, tr.output}
	}
	return traced{r, readSpans(tr.t, tr.output), tr.output}
}

// stop ends a watch, which must exit 0.
func (tr *tracer) stop() traced {
	tr.t.Helper()
	tr.signal(unix.SIGTERM)
	tr.succeed()
	return tr.finish()
}

func logOnFailure(t *testing.T, r result, all spans) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("kinspan: %v\nstderr:\n%.4000s\nspans:\n%v", r.state, r.stderr, all)
		}
	})
}
