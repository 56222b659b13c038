package tracing

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// findingSpans makes a span of each finding.
type findingSpans struct {
	state *state.State
	out   *outbox
}

// found finishes the finding's span and returns it. It sets r.Job.
func (f *findingSpans) found(r *finding.Report) *span.Span {
	now := f.state.Now()
	s := f.spanOf(r)
	node := nodeBelow(r.Subject, now)
	node.Job.Trouble = true
	f.out.finish(s, node, now)
	r.Job = s.Job.Number
	return s
}

func (f *findingSpans) spanOf(r *finding.Report) *span.Span {
	s := f.out.newSpan(span.KindFinding, string(r.Kind), r.Subject, 10)
	s.Attributes = slices.DeleteFunc(s.Attributes, func(a attribute.KeyValue) bool { return a.Key == semconv.ProcessPIDKey })
	s.Attributes = append(append(s.Attributes, semconv.ProcessPID(r.Victim)), r.Attributes()...)
	nameJob(s, jobOf(r.Subject), "")
	fail(s, string(r.Kind), s.Attributes.Text(span.FindingMessage))
	return s
}
