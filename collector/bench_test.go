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

func (s *storm) Run(_ context.Context, deliver func(event.Event)) error {
	now, parent, runs := epoch, event.ID{PID: agent}, program("/bin/true")
	at := func(id event.ID) event.Header {
		s.events++
		now = now.Add(50 * time.Microsecond)
		return event.Header{Time: now, Process: id}
	}
	deliver(&event.Adopt{Header: at(parent), Running: event.Running{ID: parent, Agent: parent}, Fresh: true})
	for job := uint64(1); s.b.Loop(); job++ {
		child := event.ID{PID: 1000 + int(job%30000), Start: job}
		end := func(fd int, end event.End) event.Descriptor {
			return event.Descriptor{FD: fd, Kind: event.Pipe, End: end, Object: event.Object{Number: job}}
		}
		deliver(&event.SetFD{Header: at(parent), Descriptor: end(3, event.Read), How: event.ByCreate})
		deliver(&event.SetFD{Header: at(parent), Descriptor: end(4, event.Write), How: event.ByCreate})
		deliver(&event.Fork{Header: at(parent), Child: child, Descriptors: event.Table{Known: true}})
		deliver(&event.SetFD{Header: at(child), Descriptor: end(1, event.Write), How: event.ByDup})
		deliver(&event.Exec{Header: at(child), Program: runs, User: event.User{ID: "0", Name: "root"}, Descriptors: event.Table{Known: true, Entries: []event.Descriptor{end(1, event.Write)}}})
		deliver(&event.SetFD{Header: at(parent), Descriptor: event.Descriptor{FD: 4}, How: event.ByClose})
		deliver(&event.Exit{Header: at(child)})
		deliver(&event.SetFD{Header: at(parent), Descriptor: event.Descriptor{FD: 3}, How: event.ByClose})
		deliver(&event.Reap{Header: at(parent), ChildPID: child.PID})
	}
	return nil
}

// BenchmarkPipeline takes events through state, rules, spans and encoding.
func BenchmarkPipeline(b *testing.B) {
	file, err := jsonl.Create(os.DevNull)
	if err != nil {
		b.Fatal(err)
	}
	source := &storm{b: b}
	b.ReportAllocs()
	if err := Run(b.Context(), source, Options{Export: func(spans []*span.Span) { _ = file.Send(b.Context(), spans) }}); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(source.events)/b.Elapsed().Seconds(), "events/s")
}
