package timeline

import (
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	st "github.com/kinspan/kinspan/exporters/internal/spantest"
)

var epoch = st.Process("", 0, 0).Start

func ms(n int) time.Time { return epoch.Add(time.Duration(n) * time.Millisecond) }

func during(from, to int, s *span.Span) *span.Span {
	s.Start, s.End = ms(from), ms(to)
	return s
}

func transfer(at int, name string, pid, fd int, end, how string) span.Event {
	return span.Event{Name: name, Time: ms(at), Attributes: span.Attributes{
		semconv.ProcessPID(pid), span.PipeFD.Int(fd), span.PipeEnd.String(end), span.PipeHow.String(how),
	}}
}

func pipe(name string, id, parent int, events ...span.Event) *span.Span {
	s := st.New(span.KindPipe, name, id, parent, span.PipeID.String(fmt.Sprint(4000+id)), semconv.ProcessPID(parent))
	s.Events = events
	return s
}

// copied is s as a snapshot in trace 2 shows it at some time.
func copied(s *span.Span, at int, attributes ...attribute.KeyValue) *span.Span {
	c := *s
	c.End, c.Events = ms(at), nil
	c.Attributes = append(append(span.Attributes{span.Snapshot.Bool(true)}, attributes...), s.Attributes...)
	return st.Linked(st.InTrace(2, &c), span.CopyOf, s.Ref)
}

// hang is salt-minion (1) reading the output of service (2), which rspamd (3) keeps open.
func hang() []*span.Span {
	const gain, release = span.EventGain, span.EventRelease
	return []*span.Span{
		during(0, 5000, st.Process("salt-minion", 1, 0)),
		during(110, 300, st.Process("service", 2, 1, semconv.ProcessCommandArgs("service", "rspamd", "start"))),
		during(200, 4000, st.Process("rspamd", 3, 2, semconv.ProcessExecutablePath("/usr/bin/rspamd"))),
		during(100, 4001, pipe("pipe stdout", 10, 1,
			transfer(100, gain, 1, 5, "read", "create"), transfer(200, gain, 3, 1, "write", "inherit"),
			transfer(210, release, 3, 1, "write", "dup"), transfer(4001, release, 1, 5, "read", "close"))),
		during(101, 4001, pipe("pipe stderr", 11, 1,
			transfer(101, gain, 1, 7, "read", "create"), transfer(110, gain, 2, 2, "write", "dup"),
			transfer(200, gain, 3, 2, "write", "inherit"), transfer(300, release, 2, 2, "write", "exit"),
			transfer(4000, release, 3, 2, "write", "exit"), transfer(4001, release, 1, 7, "read", "close"))),
		during(1300, 1300, st.Finding("rspamd", 20, 1, span.FindingVictim.Int(1), span.FindingCulprit.Int(3))),
	}
}

// jobs makes n spans, ten to a trace. Each job takes 20 ms, and starts 10 s after the last.
func jobs(n int) []*span.Span {
	spans := st.Typical(n)
	for i, s := range spans {
		job, step := i/10, i%10
		s.Name, s.Parent, s.Events = fmt.Sprintf("job%d-step%d", job, step), spans[job*10].ID, nil
		s.Attributes = append(span.Attributes{semconv.ProcessPID(10_000 + i)}, s.Attributes...)
		start := 10_000 * (job + 1)
		st.InTrace(100+job, during(start+step, start+20-step, s))
	}
	return spans
}
