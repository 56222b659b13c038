package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/span"
)

// withEnoughTime doubles a --timeout until the command gets ready before it runs out, which a busy host may delay.
func withEnoughTime(t *testing.T, gotReady func(timeout string) bool) {
	t.Helper()
	for timeout := 500 * time.Millisecond; !gotReady(timeout.String()); timeout *= 2 {
		if timeout > patience/4 {
			t.Fatal("the command never got ready")
		}
	}
}

func TestACommandThatTimesOutFailsThoughItExitsZero(t *testing.T) {
	t.Parallel()
	var box *sandbox
	var run traced
	withEnoughTime(t, func(timeout string) bool {
		box = newSandbox(t)
		run = box.run("--timeout", timeout, "--kill-after", "10m", "--history", "history", "--keep", "trouble",
			"sh", "-c", "trap 'kill -KILL $!; exit 0' TERM; sleep 600 & echo ready; wait")
		return strings.Contains(run.stdout, "ready")
	})
	equal(t, "exit code", run.code, 124)
	contains(t, kinspan(t, "jobs", "--failed", "--history", box.path("history")).stdout, "failed", "timed out, and then exited 0")
	hasAttrs(t, agentOf(t, run.spans), attrs{span.JobOutcome: span.OutcomeFailed, "process.exit.code": "0"})

	hasAttrs(t, agentOf(t, box.run("--timeout", "10m", "true").spans), attrs{span.JobOutcome: span.OutcomeOK})
}
