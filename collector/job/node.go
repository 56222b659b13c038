package job

import (
	"encoding/binary"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/kinspan/kinspan/collector/span"
)

// Node is a span's place in a job.
// It gets its ids as late as it can, when the span's size is best known: when the span or its first descendant ends.
type Node struct {
	Job *Job
	// Group is set for a process.
	//
	// Deprecated: Use the process's own Group.
	Group *Group
	// Since is when the span starts.
	Since  time.Time
	IsRoot bool

	above  *Node
	size   int
	budget *traceBudget
	ref    span.Ref
	parent trace.SpanID
	links  []span.Link
}

// New starts a job, and returns its root.
func New(since time.Time, links ...span.Link) *Node {
	return &Node{Job: &Job{Number: NewNumber(), Started: since, open: 1, newest: newTraceBudget()}, IsRoot: true, Since: since, links: links}
}

// Under starts a job inside someone else's trace.
func Under(parent span.Ref, since time.Time) *Node {
	n := New(since)
	n.Job.newest.id, n.parent = parent.Trace, parent.ID
	return n
}

// Child returns a node below n.
func (n *Node) Child(since time.Time) *Node {
	n.Job.open++
	return &Node{Job: n.Job, Since: since, above: n}
}

// Detach makes n the root of a job of its own, unless it has its ids already.
func (n *Node) Detach() {
	if n.budget == nil && n.above != nil {
		n.Job.open--
		n.Job, n.above, n.IsRoot = New(n.Since).Job, nil, true
	}
}

// Resize says how many bytes the span is now expected to take.
func (n *Node) Resize(size int) {
	if n.budget != nil {
		n.budget.bytes += size - n.size
	}
	n.size = size
}

// Fill gives a finished span its ids and links.
func (n *Node) Fill(s *span.Span) {
	n.Job.open--
	n.Resize(sizeOf(s))
	s.Ref, s.Parent = n.Ref(), n.parent
	s.Links = append(s.Links, n.links...)
}

// Ref returns the span's ids, which fixes its place.
func (n *Node) Ref() span.Ref {
	if n.budget != nil {
		return n.ref
	}
	if n.above == nil {
		n.budget = n.Job.newest
	} else {
		n.placeBelow(n.above)
	}
	n.above = nil
	n.budget.spans++
	n.budget.bytes += n.size
	n.ref = span.Ref{Trace: n.budget.id, ID: n.id()}
	return n.ref
}

// placeBelow puts n in its parent's trace or, if that is full, in another trace with a link to the parent.
func (n *Node) placeBelow(above *Node) {
	parent := above.Ref()
	if above.budget.fits(n.size) {
		n.budget, n.parent = above.budget, parent.ID
		return
	}
	if n.Job.newest == above.budget || !n.Job.newest.fits(n.size) {
		n.Job.newest = newTraceBudget()
	}
	n.budget = n.Job.newest
	n.links = append(n.links, span.Link{Ref: parent, Relation: span.ChildOf})
}

// Preview gives an unfinished span the ids that it is likely to end with, and leaves its place open.
func (n *Node) Preview(s *span.Span) {
	s.Ref, s.Parent, s.Links = n.ref, n.parent, append(s.Links, n.links...)
	if n.budget == nil {
		s.Ref = span.Ref{Trace: n.Job.newest.id, ID: n.id()}
	}
	if n.above != nil {
		s.Parent = n.above.id()
	}
}

func (n *Node) id() trace.SpanID {
	if !n.ref.ID.IsValid() {
		binary.BigEndian.PutUint64(n.ref.ID[:], nonZero())
	}
	return n.ref.ID
}
