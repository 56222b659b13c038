package tracing

import (
	"cmp"
	"slices"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// shortestSpan is given to what takes no time, such as an ACL write. Jaeger warns of a span with no length.
const shortestSpan = time.Microsecond

// outbox starts and finishes every span, and holds the finished ones until they are taken.
type outbox struct {
	state     *state.State
	resources resources
	finished  []finished
	// stopped is set once tracing has stopped, so that take waits for the names of containers.
	stopped bool
}

// finished is a span that waits to be taken. By then, any loss of events that affects it is known.
type finished struct {
	span *span.Span
	job  *job.Job
}

// newSpan starts a span of p's, with room for that many extra attributes.
func (o *outbox) newSpan(kind, name string, p *state.Process, extra int) *span.Span {
	agent := span.Valid(p.Agent.Name())
	attributes := append(make(span.Attributes, 0, 4+extra),
		span.Kind.String(kind),
		span.AgentPID.Int(p.Agent.Process.ID.PID),
		span.AgentName.String(agent),
		semconv.ProcessPID(p.ID.PID),
	)
	if above := p.Agent.Supervisor; above != nil {
		attributes = append(attributes, span.SupervisorPID.Int(above.ID.PID))
	}
	return &span.Span{Resource: o.resources.of(agent, p.Agent.Container), Name: span.Valid(name), Attributes: attributes, Job: historyJob(p)}
}

func (o *outbox) finish(s *span.Span, node *job.Node, end time.Time) {
	s.Start, s.End = node.Since, end
	if end.Sub(s.Start) < shortestSpan {
		s.End = s.Start.Add(shortestSpan)
	}
	node.Fill(s)
	s.Job.Number = cmp.Or(s.Job.Number, node.Job.Number)
	// The job's outcome overrules its root's status: a wrapper may exit 0 after a failure, or non-zero after a success.
	if node.IsRoot {
		outcome := s.Attributes.Text(span.JobOutcome)
		failedUnjudged := outcome == "" && s.Failed && !node.Job.Routine
		if outcome == span.OutcomeFailed || failedUnjudged {
			node.Job.Trouble = true
		}
	}
	o.finished = append(o.finished, finished{s, node.Job})
}

// take returns the finished spans, moved onto the wall clock, and holds back the spans whose container is still being named.
// If filter is not nil, it chooses what is returned. If record is not nil, it gets the spans before that choice.
func (o *outbox) take(wallOffset time.Duration, record func([]*span.Span), filter *troubleFilter) []*span.Span {
	o.resources.fillBlanks(o.stopped)
	var unnamed []finished
	o.finished = slices.DeleteFunc(o.finished, func(f finished) bool {
		if f.span.Resource.Attributes != nil {
			return false
		}
		unnamed = append(unnamed, f)
		return true
	})
	for _, f := range o.finished {
		f.job.Incomplete = f.job.Incomplete || !o.state.IntactSince(f.span.Start)
	}
	spans := make([]*span.Span, len(o.finished))
	for i, f := range o.finished {
		spans[i] = f.span
		flag(f.span, span.Incomplete, f.job.Incomplete)
		if wallOffset != 0 {
			shift(f.span, wallOffset)
		}
	}
	if record != nil {
		record(spans)
	}
	if filter != nil {
		spans = filter.pass(o.finished, o.state.Now())
	}
	clear(o.finished)
	o.finished = append(o.finished[:0], unnamed...)
	return spans
}

func shift(s *span.Span, by time.Duration) {
	s.Start, s.End = s.Start.Add(by), s.End.Add(by)
	for i := range s.Events {
		s.Events[i].Time = s.Events[i].Time.Add(by)
	}
}
