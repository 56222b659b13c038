package collector

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/jsonl"
)

// storm is a synthetic source with the events that the job storm gives on Linux.
type storm struct {
	b      *testing.B
	events int
}

// Run replays one job's events with new ids, so that making events is no part of the figure.
func (s *storm) Run(_ context.Context, deliver func(event.Event)) error {
	now, parent := epoch, event.Header{Process: event.ID{PID: agent}}
	end := func(fd int, end event.End) event.Descriptor {
		return event.Descriptor{FD: fd, Kind: event.Pipe, End: end}
	}
	var (
		read  = &event.SetFD{Header: parent, Descriptor: end(3, event.Read), How: event.ByCreate}
		write = &event.SetFD{Header: parent, Descriptor: end(4, event.Write), How: event.ByCreate}
		fork  = &event.Fork{Header: parent, Descriptors: event.Table{Known: true}}
		dup   = &event.SetFD{Descriptor: end(1, event.Write), How: event.ByDup}
		kept  = []event.Descriptor{end(1, event.Write)}
		exec  = &event.Exec{Program: program("/bin/true"), User: event.User{ID: "0", Name: "root"}, Descriptors: event.Table{Known: true, Entries: kept}}
		exit  = &event.Exit{}
		reap  = &event.Reap{Header: parent}
	)
	closes := func(fd int) event.Event {
		return &event.SetFD{Header: parent, Descriptor: event.Descriptor{FD: fd}, How: event.ByClose}
	}
	recorded := []event.Event{read, write, fork, dup, exec, closes(4), exit, closes(3), reap}

	deliver(&event.Adopt{Header: event.Header{Time: now}, Running: event.Running{ID: parent.Process, Agent: parent.Process}, Fresh: true})
	for job := uint64(1); s.b.Loop(); job++ {
		child, pipe := event.ID{PID: 1000 + int(job%30000), Start: job}, event.Object{Number: job}
		read.Object, write.Object, dup.Object, kept[0].Object = pipe, pipe, pipe, pipe
		fork.Child, dup.Process, exec.Process, exit.Process, reap.ChildPID = child, child, child, child, child.PID
		for _, e := range recorded {
			now = now.Add(50 * time.Microsecond)
			e.Head().Time = now
			deliver(e)
		}
		s.events += len(recorded)
	}
	return nil
}

// BenchmarkPipeline takes events through state, rules, spans and encoding.
func BenchmarkPipeline(b *testing.B) {
	file, err := jsonl.Create(os.DevNull)
	if err != nil {
		b.Fatal(err)
	}
	source, exported := &storm{b: b}, 0
	b.ReportAllocs()
	if err := Run(b.Context(), source, Options{Export: func(spans []*span.Span) {
		exported += len(spans)
		_ = file.Send(b.Context(), spans)
	}}); err != nil || exported != 2*b.N+1 {
		b.Fatalf("%d spans for %d jobs: %v", exported, b.N, err)
	}
	b.ReportMetric(float64(source.events)/b.Elapsed().Seconds(), "events/s")
}
