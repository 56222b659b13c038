package e2e

import (
	_ "embed"
	"fmt"
	"strconv"
	"testing"

	"go.opentelemetry.io/otel/trace"

	"github.com/kinspan/kinspan/collector/span"
)

//go:embed testdata/crowd.c
var crowdSource string

// TestScale runs alone, since it fills the host's process table and the cores.
func TestScale(t *testing.T) {
	if testing.Short() || underRaceDetector() {
		t.Skip("too slow here")
	}
	for _, c := range []struct {
		shape                  string
		size, processes, pipes int
	}{
		{"children", 5000, 5001, 5000},
		{"descriptors", 10_000, 2, 5000},
		{"chain", 1000, 1001, 0},
		{"jobs", 25_000, 25_001, 25_000},
	} {
		t.Run(c.shape, func(t *testing.T) {
			box := newSandbox(t)
			box.env = []string{"KINSPAN_RING_SIZE=32MiB"} // so that a busy host can't cause a loss
			args := []string{"--quiet", "--hang-after", "1s", box.compile("crowd", crowdSource), c.shape, strconv.Itoa(c.size)}
			run := box.startRun(args...)
			run.succeed()
			all := run.finish().spans

			equal(t, "processes that exited well", len(all.processes().with("process.exit.code", "0")), c.processes)
			equal(t, "pipes", len(all.kind(span.KindPipe)), c.pipes)
			equal(t, "findings", all.kind(span.KindFinding).names(), nil)
			equal(t, "incomplete spans", len(all.with(span.Incomplete, "true")), 0)
			verifyContinuation(t, all.activity())
		})
	}
}

// verifyContinuation checks that no trace is too large, and that the traces make one tree through their links.
func verifyContinuation(t *testing.T, all spans) {
	t.Helper()
	sizes, known := map[trace.TraceID]int{}, map[span.Ref]bool{}
	for _, s := range all {
		sizes[s.Trace]++
		known[s.Ref] = true
	}
	for id, size := range sizes {
		if size > 5000 {
			t.Errorf("trace %v has %d spans", id, size)
		}
	}
	roots := all.where(func(s *span.Span) bool {
		if len(s.Links) > 0 {
			return !known[s.Links[0].Ref] || s.Links[0].Relation != span.ChildOf
		}
		return !known[span.Ref{Trace: s.Trace, ID: s.Parent}]
	})
	equal(t, fmt.Sprintf("spans without a parent, in %d traces", len(sizes)), len(roots), 1)
}
