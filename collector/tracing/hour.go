package tracing

import (
	"time"

	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
)

const (
	sweepEvery = time.Second
	// maxCatchUp bounds the spans that a leap of time is filled with. A recording may leap by years.
	maxCatchUp = 24 * job.LongestSpan
)

// continued ends a span that nears an hour, and returns the node of a linked trace in which it goes on.
// A younger node is returned unchanged. It loops since a suspended host can skip several hours.
func (o *outbox) continued(node *job.Node, soFar func() *span.Span) *job.Node {
	for o.state.Now().Sub(node.Since) >= job.LongestSpan {
		s, end := soFar(), node.Since.Add(job.LongestSpan)
		flag(s, span.Continued, true)
		o.finish(s, node, end)
		isRoutine := node.Job.Routine
		node = job.New(later(end, o.state.Now().Add(-maxCatchUp)), span.Link{Ref: s.Ref, Relation: span.Continues})
		node.Job.Trouble, node.Job.Routine = !isRoutine, isRoutine
	}
	return node
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
