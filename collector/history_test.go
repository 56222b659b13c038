package collector

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/span"
)

func TestEachSpanIsRecordedUnderItsJobWhateverIsKept(t *testing.T) {
	pids := map[int64][]int{}
	var running []string
	perform(t, func(s *stage) {
		s.appear(201, agent, program("/bin/adopted"))
		s.deliver(&event.Adopt{Header: s.at(201), Running: s.running(201)})
		s.spawn(agent, 301, "/bin/quick")
		s.spawn(301, 302, "/bin/child")
		s.exit(302, 0)
		s.exit(301, 0)
		s.spawn(agent, 401, "/bin/long")
		s.spawn(401, 402, "/bin/child")
		s.pass(61 * time.Minute) // into a second trace, with snapshots
	}, onlyTrouble, func(o *Options) {
		o.Tracing.Record = func(spans []*span.Span) {
			for _, s := range spans {
				if all := pids[s.Job.Number]; pidOf(s) != agent && !slices.Contains(all, pidOf(s)) {
					pids[s.Job.Number] = slices.Sorted(slices.Values(append(all, pidOf(s))))
				}
			}
		}
		o.Running = func(jobs [][]*span.Span) {
			running = nil
			for _, spans := range jobs {
				running = append(running, fmt.Sprint(spans[0].Name, len(spans)))
			}
		}
	})
	var jobs []string
	for _, members := range pids {
		jobs = append(jobs, fmt.Sprint(members))
	}
	same(t, "jobs", slices.Sorted(slices.Values(jobs)), []string{"[201]", "[301 302]", "[401 402]"})
	same(t, "running at the end", running, []string{"adopted1", "long2"})
}

func TestAMutedHangIsNoAlarmButKeepsItsExplanation(t *testing.T) {
	for mute, want := range map[finding.Mute]int{
		{Kind: "zombies"}: 1, {Kind: "pipe_held", Program: "rspam"}: 1,
		{Kind: "pipe_held"}: 0, {Kind: "pipe_held", Program: "rspamd"}: 0, {Kind: "pipe_held", Program: "/bin/job"}: 0,
	} {
		var latest *Stats
		s := perform(t, func(s *stage) {
			s.spawn(agent, 201, "/bin/job")
			s.pipe(201, 3)
			s.spawn(201, 202, "/bin/service", 4, 1)
			s.close(202, 3, 4)
			s.close(201, 4)
			s.spawn(202, 203, "/bin/rspamd")
			s.exit(202, 0)
			s.block(201, event.Wait{Kind: event.ToRead, Thread: 201, FD: 3})
			s.pass(5 * time.Second)
		}, func(o *Options) { o.Muted, o.Report = []finding.Mute{mute}, func(stats *Stats) { latest = stats } })
		got := []int{len(s.real(span.KindFinding)), int(latest.Findings["pipe_held"]), latest.Agents[0].Hangs["pipe_held"], latest.Agents[0].Stalled}
		same(t, fmt.Sprint("findings, their count and gauges with ", mute), got, []int{want, want, want, want})
		if s.process(t, 201).Attributes.Text(span.Explanation) == "" {
			t.Errorf("%v: no explanation", mute)
		}
	}
}

func TestRunWithoutExportStillReports(t *testing.T) {
	var latest *Stats
	perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/job")
		s.end(201, event.Status{Signal: "SIGSEGV"})
		s.pass(5 * time.Second)
	}, func(o *Options) { o.Export, o.Report = nil, func(stats *Stats) { latest = stats } })
	same(t, "crashes", int(latest.Findings["killed"]), 1)
}

func TestAPipeThatTheAgentHandedOverIsRecordedWithTheJob(t *testing.T) {
	numbers := map[string]int64{}
	perform(t, func(s *stage) {
		s.pipe(agent, 3)
		s.spawn(agent, 201, "/bin/job", 4, 1)
		s.close(agent, 4)
		s.exit(201, 1)
		s.close(agent, 3)
		s.pass(time.Second)
	}, func(o *Options) {
		o.Tracing.Record = func(spans []*span.Span) {
			for _, s := range spans {
				if kind := s.Attributes.Text(span.Kind); kind == span.KindPipe || pidOf(s) == 201 {
					numbers[kind] = s.Job.Number
				}
			}
		}
	})
	if len(numbers) != 2 || numbers[span.KindPipe] != numbers[span.KindProcess] {
		t.Errorf("got the numbers %v, want one for the pipe and the process", numbers)
	}
}

func TestASnapshotShowsAHolderThatIsNotTraced(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/job")
		s.pipe(201, 3)
		s.spawn(201, 202, "/bin/client", 4, 1)
		s.close(201, 4)
		s.appear(900, 1, program("/bin/server"))
		s.fds[900][7] = event.Descriptor{FD: 7, Kind: event.Pipe, End: event.Write, Object: s.fds[202][1].Object}
		s.exit(202, 0)
		s.block(201, event.Wait{Kind: event.ToRead, Thread: 201, FD: 3})
		s.pass(5 * time.Second)
	})
	same(t, "findings", s.verdicts(), []string{"pipe_held 201 by 900"})
	if !slices.ContainsFunc(s.spans, func(s *span.Span) bool { return pidOf(s) == 900 && s.Attributes.Bool(span.Snapshot) }) {
		t.Error("no snapshot has the holder")
	}
}
