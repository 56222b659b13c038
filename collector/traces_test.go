package collector

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/span"
)

func tcp(address string) event.Address { return event.Address{IP: netip.MustParseAddrPort(address)} }

// job runs a command whose output the agent reads, with the pipe that reports a failed exec.
func (s *stage) job(pid int, commandLine string, code int64) {
	s.pipe(agent, 3)
	s.pipe(agent, 5)
	s.spawn(agent, pid, commandLine, 4, 1)
	s.close(agent, 4, 5, 6)
	s.exit(pid, code)
	s.close(agent, 3)
	s.reap(agent, pid)
}

func twoJobs(s *stage) {
	s.job(201, "/bin/first", 0)
	s.connect(agent, tcp("10.0.0.1:80"), "")
	s.job(202, "/bin/second", 3)
}

func TestWatchMakesATraceOfEachJobWithItsPipe(t *testing.T) {
	s := perform(t, twoJobs)
	same(t, "traces", outline(s.spans), []string{"agent", "first(pipe first → agent)", "connect 10.0.0.1:80", "second(pipe second → agent)"})
	same(t, "pipes folded into the agent", s.process(t, agent).Attributes.Int(span.InternalPipes), 2)
	same(t, "error.type", s.process(t, 202).Attributes.Text(semconv.ErrorTypeKey), "3")

	var history []string
	for _, e := range s.real(span.KindPipe)[0].Events {
		a := e.Attributes
		history = append(history, fmt.Sprint(e.Name, " ", a.Int(semconv.ProcessPIDKey), a.Int(span.PipeFD), " ", a.Text(span.PipeEnd), " ", a.Text(span.PipeHow)))
	}
	same(t, "history", history, []string{
		"gain 100 3 read create", "gain 100 4 write create", "gain 201 1 write dup",
		"release 100 4 write close", "release 201 1 write exit", "release 100 3 read close",
	})
}

func TestRunMakesOneTraceUnderItsParent(t *testing.T) {
	parent := span.Ref{Trace: trace.TraceID{1}, ID: trace.SpanID{2}}
	s := perform(t, twoJobs, oneTrace, func(o *Options) { o.Tracing.Parent = parent })
	caller := &span.Span{Name: "caller", Ref: parent}
	same(t, "traces", outline(append(s.spans, caller)), []string{
		"caller(agent(pipe first → agent, first, connect 10.0.0.1:80, pipe second → agent, second))",
	})
	_, hasCode := s.process(t, agent).Attributes.Get(semconv.ProcessExitCodeKey)
	same(t, "unfinished, has a code", []bool{s.process(t, agent).Attributes.Bool(span.Unfinished), hasCode}, []bool{true, false})
}

func TestADaemonStaysInItsJob(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/sbin/start")
		s.fork(201, 202)
		s.exit(201, 0)
		s.spawn(202, 203, "/sbin/daemon")
		s.exit(202, 0)
		s.listen(203, 3, tcp("127.0.0.1:80"))
	})
	same(t, "traces", outline(s.spans), []string{"agent", "start(start (fork)(daemon(listen 127.0.0.1:80)))"})
}

func TestASourceWithoutTablesHasThemWorkedOut(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.pipe(agent, 3)
		kept := s.fds[agent][4]
		s.appear(201, agent, event.Program{})
		s.deliver(&event.Fork{Header: s.at(agent), Child: s.live[201].ID})
		kept.CloseOnExec = false
		s.set(201, kept, event.ByDup)
		s.deliver(&event.Exec{Header: s.at(201), Program: program("/bin/child")})
		s.close(agent, 3, 4)
		s.pass(time.Second)
		s.exit(201, 0)
	}, recorded)
	pipe := s.real(span.KindPipe)[0]
	same(t, "events and end", fmt.Sprint(len(pipe.Events), pipe.End), fmt.Sprint(6, s.process(t, 201).End))
}

func TestSiblingsCountThoseThatOverlap(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.fork(agent, 201)
		s.fork(agent, 202)
		s.exit(201, 0)
		s.fork(agent, 203)
		s.exit(202, 0)
		s.exit(203, 0)
		s.fork(agent, 204)
	})
	for pid, want := range map[int]int64{201: 1, 202: 2, 203: 1, 204: 0} {
		same(t, fmt.Sprint("siblings of ", pid), s.process(t, pid).Attributes.Int(span.SpawnConcurrent), want)
	}
}

func TestIdenticalConnectsAreFolded(t *testing.T) {
	s := perform(t, func(s *stage) {
		for range 5 {
			s.connect(agent, tcp("10.0.0.1:80"), "ECONNREFUSED")
			s.pass(time.Second)
		}
		s.connect(agent, tcp("10.0.0.1:80"), "")
		s.pass(10 * time.Second)
		s.connect(agent, tcp("10.0.0.1:80"), "")
	})
	var got []string
	for _, c := range s.real(span.KindConnect) {
		got = append(got, fmt.Sprint(c.Attributes.Int(span.Count), c.Attributes.Text(semconv.ErrorTypeKey)))
	}
	same(t, "connects", got, []string{"5ECONNREFUSED", "1", "1"})
}

func TestALeapOfYearsIsFilledForADay(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.now = s.now.AddDate(10, 0, 0)
		s.pass(time.Second)
	}, recorded)
	same(t, "spans: the first hour, the last day, and the rest", len(s.spans), 1+24+1)
}

func TestNoSpanLastsOverAnHour(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.pipe(agent, 3)
		s.spawn(agent, 201, "/bin/server", 4, 1)
		s.listen(201, 3, tcp("127.0.0.1:80"))
		s.pass(150 * time.Minute)
		s.spawn(201, 202, "/bin/late")
	}, recorded)
	byRef, continued := map[span.Ref]*span.Span{}, map[string]int{}
	for _, sp := range s.spans {
		byRef[sp.Ref] = sp
		if lasted := sp.End.Sub(sp.Start); lasted > time.Hour {
			t.Errorf("%s lasted %v", sp.Name, lasted)
		}
		for _, link := range sp.Links {
			if previous := byRef[link.Ref]; previous != nil && previous.End.Equal(sp.Start) && previous.Attributes.Bool(span.Continued) && link.Trace != sp.Trace {
				continued[sp.Name]++
			}
		}
	}
	same(t, "continuations", continued, map[string]int{"agent": 2, "server": 2, "pipe server → agent": 2, "listen 127.0.0.1:80": 2})
	same(t, "an old process's child has a parent span", s.process(t, 202).Parent.IsValid(), false)
}

func TestALargeJobContinuesInLinkedTraces(t *testing.T) {
	for name, c := range map[string]struct{ children, argSize, maxSpans int }{
		"by count": {12_000, 1, 5000},
		"by size":  {1000, 8000, 3_000_000 / 8000},
	} {
		s := perform(t, func(s *stage) {
			for pid := 1000; pid < 1000+c.children; pid++ {
				s.spawn(agent, pid, "/bin/child "+strings.Repeat("x", c.argSize))
				s.exit(pid, 0)
				s.reap(agent, pid)
			}
		}, oneTrace, recorded, func(o *Options) { o.Args = redact.Full })
		root, sizes := s.process(t, agent), map[trace.TraceID]int{}
		for _, sp := range s.spans {
			sizes[sp.Trace]++
			linked := slices.Contains(sp.Links, span.Link{Ref: root.Ref, Relation: span.ChildOf})
			if inPlace := sp.Trace == root.Trace && sp.Parent == root.ID; sp != root && inPlace == linked {
				t.Fatalf("%s: process %d: in place %v, linked %v", name, pidOf(sp), inPlace, linked)
			}
		}
		for _, size := range sizes {
			if size > c.maxSpans || len(sizes) > 5 {
				t.Errorf("%s: one of %d traces has %d spans", name, len(sizes), size)
			}
		}
		same(t, name+": spans", len(s.spans), c.children+1)
	}
}

func TestSpansWaitForTheirContainersName(t *testing.T) {
	var onHost int
	s := perform(t, func(s *stage) {
		s.appear(300, 1, program("/bin/runner"))
		inPod := event.Running{ID: s.live[300].ID, Agent: s.live[300].ID, Container: event.Container{ID: "a1"}}
		s.deliver(&event.Adopt{Header: s.at(300), Running: inPod, Fresh: true})
		s.exit(300, 0)
		s.job(201, "/bin/job", 0)
		s.pass(time.Second)
		onHost = len(s.real(span.KindProcess))
	}, func(o *Options) {
		o.Tracing.NameContainer = func(c event.Container, wait bool) (event.Container, bool) {
			if wait {
				c.Pod = "runner-0"
			}
			return c, !wait
		}
	})
	same(t, "processes sent meanwhile", onHost, 1)
	same(t, "pod", s.process(t, 300).Resource.Attributes.Text(semconv.K8SPodNameKey), "runner-0")
}

func TestACensusYieldsToALaterExec(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/wrapper")
		s.lose()
		census := &event.Census{Since: s.at(agent).Time, Processes: []event.Running{s.running(agent), s.running(201)}}
		s.exec(201, program("/bin/real"))
		s.deliver(census)
	})
	same(t, "name", s.process(t, 201).Name, "real")
}

func TestLossMarksTracesAndACensusMendsTheState(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.job(201, "/bin/before", 0)
		s.pass(time.Second)
		s.spawn(agent, 202, "/bin/vanished")
		s.appear(203, agent, program("/bin/unseen"))
		s.lose()
		s.pass(time.Second)
		s.deliver(&event.Census{Header: event.Header{Time: s.now}, Since: s.now, Processes: []event.Running{s.running(agent), s.running(203)}})
		s.exit(203, 0)
		s.pass(time.Second)
		s.job(204, "/bin/after", 0)
	})
	for pid, want := range map[int][2]bool{201: {false, true}, 202: {true, false}, 203: {true, true}, 204: {false, true}} {
		a := s.process(t, pid).Attributes
		_, hasCode := a.Get(semconv.ProcessExitCodeKey)
		same(t, fmt.Sprint("incomplete, has a code: ", pid), [2]bool{a.Bool(span.Incomplete), hasCode}, want)
	}
}

func TestAReusedPidIsAnotherProcess(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/old")
		stale := s.at(201)
		s.spawn(agent, 201, "/bin/new")
		s.deliver(&event.Exit{Header: stale, Status: event.Status{Code: 9}})
		s.exit(201, 0)
	})
	same(t, "traces", outline(s.spans), []string{"agent", "old", "new"})
	same(t, "any failed", slices.ContainsFunc(s.spans, func(s *span.Span) bool { return s.Failed }), false)
}

func TestAClockStepMovesSpansAndKeepsTheirLength(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/job")
		s.offset = -time.Hour
		s.pass(2 * time.Second)
		s.exit(201, 0)
	})
	job := s.process(t, 201)
	same(t, "start and length", []time.Duration{job.Start.Sub(epoch).Round(time.Second), job.End.Sub(job.Start).Round(time.Second)}, []time.Duration{-time.Hour, 2 * time.Second})
}

func TestAReleasedAgentLeavesNothingBehind(t *testing.T) {
	var last *Stats
	s := perform(t, func(s *stage) {
		s.pipe(agent, 3)
		s.spawn(agent, 201, "/bin/job", 4, 1)
		s.listen(201, 3, tcp("127.0.0.1:80"))
		s.deliver(&event.Release{Header: s.at(agent)})
		s.pass(2 * time.Second)
	}, func(o *Options) { o.Report = func(stats *Stats) { last = stats } })
	for table, size := range last.Tables {
		same(t, table, size, 0)
	}
	same(t, "spans", last.Spans, map[string]uint64{span.KindProcess: 2, span.KindPipe: 1, span.KindListen: 1})
	same(t, "any finished", slices.ContainsFunc(s.spans, func(s *span.Span) bool { return !s.Attributes.Bool(span.Unfinished) }), false)
}

func TestKeepTroubleExportsTroubledJobsWhole(t *testing.T) {
	var last *Stats
	s := perform(t, func(s *stage) {
		s.job(201, "/bin/healthy", 0)
		s.job(202, "/bin/failed", 1)
		for pid, name := range map[int]string{210: "recovered", 220: "crashy", 230: "slow"} {
			s.spawn(agent, pid, "/bin/"+name)
			s.spawn(pid, pid+1, "/bin/step")
		}
		s.exit(211, 1)
		s.exit(210, 0)
		s.end(221, event.Status{Signal: "SIGSEGV"})
		s.exit(220, 0)
		s.exit(231, 0)
		s.pass(31 * time.Second)
		s.exit(230, 0)
		s.pass(5 * time.Second)
	}, recorded, func(o *Options) { o.OnlyTrouble, o.Report = true, func(stats *Stats) { last = stats } })
	same(t, "traces", slices.Sorted(slices.Values(outline(s.spans))), []string{"agent", "crashy(step(killed))", "failed(pipe failed → agent)", "slow(step)"})
	same(t, "jobs and spans left out", []uint64{last.LeftJobs, last.LeftSpans}, []uint64{2, 4})
}

func TestKeepTroubleHoldsABoundedNumberOfSpans(t *testing.T) {
	var most int
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/huge")
		for pid := 1000; pid < 16_000; pid++ {
			s.fork(201, pid)
			s.exit(pid, 0)
			s.reap(201, pid)
			if pid%1000 == 0 {
				s.pass(time.Second)
			}
		}
		s.exit(201, 0)
	}, recorded, func(o *Options) {
		o.OnlyTrouble, o.Report = true, func(stats *Stats) { most = max(most, stats.Tables["held_spans"]) }
	})
	if most == 0 || most > 10_000 || len(s.spans) != 15_001 {
		t.Errorf("held at most %d spans, and exported %d", most, len(s.spans))
	}
}

func TestALongJobGetsSnapshotsAtGrowingGaps(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/job")
		s.spawn(201, 202, "/bin/step")
		s.block(201, event.Wait{Kind: event.ForChild})
		s.pass(130 * time.Second)
	})
	var seen []string
	for _, sp := range s.spans {
		if sp.Attributes.Bool(span.Snapshot) && pidOf(sp) == 201 {
			seen = append(seen, fmt.Sprint(sp.End.Sub(epoch).Round(10*time.Second), " ", sp.Attributes.Text(span.WaitingFor)))
			same(t, "links", sp.Links, []span.Link{{Ref: s.process(t, 201).Ref, Relation: span.CopyOf}})
		}
	}
	const waiting = " its child step (202) to exit"
	same(t, "snapshots", seen, []string{"30s" + waiting, "1m0s" + waiting, "2m0s" + waiting})
}

func TestHostileTextBecomesValidAndSecretsStayOut(t *testing.T) {
	s := perform(t, func(s *stage) {
		s.spawn(agent, 201, "/bin/b\xffd --token=CANARY CANARY")
		s.deliver(&event.ACLWrite{Header: s.at(201), Operation: event.Chmod, Mode: 0o600, File: event.File{Path: "/" + strings.Repeat("é\xfe", 500)}})
		s.end(201, event.Status{Signal: "SIGSEGV"})
	})
	same(t, "spans", len(s.spans), 4)
	for _, sp := range s.spans {
		text := sp.Name + sp.Message
		for _, a := range sp.Attributes {
			text += a.Value.AsString() + strings.Join(a.Value.AsStringSlice(), "")
		}
		if span.Valid(text) != text || strings.Contains(text, "CANARY") {
			t.Errorf("%q", text)
		}
	}
}
