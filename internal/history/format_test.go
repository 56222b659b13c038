package history

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/kinspan/kinspan/collector/span"
)

// format1Jobs are the synthetic jobs in testdata/format-1-synthetic. The last was still running.
func format1Jobs() [][]*span.Span {
	jobs := [][]*span.Span{
		synthetic(1, ok, span.JobID.String("synthetic-1"), semconv.ProcessExitCode(0), semconv.ProcessCommandArgs("job1", "--flag")),
		synthetic(2, failed, span.JobID.String("synthetic-2"), span.ExitSignal.String("SIGKILL"), span.Explanation.String("It is synthetic.")),
		synthetic(3, unfinished, span.JobID.String("synthetic-3")),
	}
	for n, spans := range jobs {
		child, first := spans[0], spans[1]
		first.Ref = span.Ref{Trace: trace.TraceID{byte(n + 1)}, ID: trace.SpanID{byte(n + 1), 1}}
		child.Ref, child.Parent = span.Ref{Trace: first.Trace, ID: trace.SpanID{byte(n + 1), 2}}, first.ID
	}
	killed := jobs[1][1]
	killed.Failed, killed.Message = true, "SIGKILL"
	killed.Links = []span.Link{{Ref: jobs[0][1].Ref, Relation: span.CalledBy}}
	killed.Events, killed.DroppedEvents = []span.Event{{Name: span.EventExec, Time: minute(2)}}, 1
	slices.Reverse(jobs[2]) // a preview starts with its first process
	return jobs
}

// The file is from the released writer of format 1. It must never be made again.
func TestFormat1GivesBackEveryJobAndSpan(t *testing.T) {
	dir := newFolder(t)
	must(t, os.CopyFS(dir, os.DirFS("testdata/format-1-synthetic")))
	var wantJobs []Job
	for n := 1; n <= 3; n++ {
		wantJobs = append(wantJobs, Job{
			Number: int64(n), State: Over, Trace: trace.TraceID{byte(n)}, Started: minute(n), Ended: minute(n).Add(time.Second),
			Agent: "minion", AgentPID: 7, SupervisorPID: 6, Pod: "ci/runner-0",
			PID: int64(1000 + n), ID: fmt.Sprint("synthetic-", n), Name: fmt.Sprint("job", n),
		})
	}
	wantJobs[0].Outcome, wantJobs[0].ExitCode.Valid = "ok", true
	wantJobs[1].Outcome, wantJobs[1].Signal, wantJobs[1].Explanation = "failed", "SIGKILL", "It is synthetic."

	check := func(when string) {
		t.Helper()
		jobs, spans := read(t, dir, Filter{})
		same(t, "jobs "+when, jobs, wantJobs)
		sameValue := cmp.Comparer(func(a, b attribute.Value) bool { return a.Type() == b.Type() && a.String() == b.String() })
		unstored := cmpopts.IgnoreFields(span.Job{}, "PID")
		if diff := cmp.Diff(slices.Concat(format1Jobs()...), spans, sameValue, unstored, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("spans %s (-want +got):\n%s", when, diff)
		}
	}
	check("as committed")
	must(t, open(t, dir, MinSize).Close(t.Context()))
	check("after a collector has opened it")
}

// The file is from a real `watch` of a stand-in minion. It must never be made again.
func TestFormat1OpensWhole(t *testing.T) {
	dir := newFolder(t)
	must(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	check := func(more ...string) {
		t.Helper()
		jobs, _ := read(t, dir, Filter{})
		_, spans := read(t, dir, Filter{WithAgents: true})
		var got []string
		for _, j := range jobs {
			got = append(got, strings.TrimSpace(strings.Join([]string{j.ID, j.Name, j.Outcome, j.Findings}, " ")))
		}
		same(t, "jobs", got, append([]string{
			"20260101120000000001 cmd.run ok", "20260101120000000002 cmd.run failed", "20260101120000000003 cmd.run  pipe_held",
		}, more...))
		same(t, "spans", len(spans), 25+2*len(more))
	}
	check()
	must(t, checkDatabase(t.Context(), filepath.Join(dir, fileName), fullCheck))
	must(t, Read(dir, func(r *Reader) error {
		h, err := r.Health()
		same(t, "selectors", h.Selectors[0].Selector, "--name stand-in-minion")
		return err
	}))
	send(t, open(t, dir, MinSize), synthetic(1<<21, ok))
	check("job2097152 ok")
}
