package inspect

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/prose"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/redact"
)

type (
	// Desk is a Runner.
	//
	// Deprecated: Use Runner.
	Desk = Runner
	// Sight is a View.
	//
	// Deprecated: Use View.
	Sight = View
	// Trouble is a Runner's Stats.
	//
	// Deprecated: Use Stats.
	Trouble = Stats
	// Question runs on a goroutine of its own. The function that it returns, unless nil, then runs on the state's.
	//
	// Deprecated: Use Run.
	Question func(*Sight) (then func())
)

// NewDesk returns a Runner.
//
// Deprecated: Use NewRunner.
func NewDesk(inspector event.Inspector, args redact.Mode) *Desk { return NewRunner(inspector, args) }

// NewSight returns a View.
//
// Deprecated: Use NewView.
func NewSight(view event.View, args redact.Mode) *Sight { return NewView(view, args) }

// Ask queues a question, which may never be answered.
//
// Deprecated: Use Run.
func (r *Runner) Ask(q Question, about ...event.Object) { r.AskOr(q, func() {}, about...) }

// AskOr is Ask, and calls unanswered in place of an answer that will never come.
//
// Deprecated: Use Run.
func (r *Runner) AskOr(q Question, unanswered func(), about ...event.Object) {
	Run(r, func(v *View) func() {
		v.Expect(about)
		return q(v)
	}, func(then func(), err error) {
		if err != nil {
			unanswered()
		} else if then != nil {
			then()
		}
	})
}

// Insist is Ask, and falls back on a view that sees nothing.
//
// Deprecated: Use Run.
func (r *Runner) Insist(q Question) {
	r.AskOr(q, func() {
		if then := q(NewView(event.EmptyView{}, r.args)); then != nil {
			then()
		}
	})
}

// Turn polls.
//
// Deprecated: Use Poll.
func (r *Runner) Turn() { r.Poll() }

// Settle waits.
//
// Deprecated: Use Wait.
func (r *Runner) Settle(patience time.Duration) { r.Wait(patience) }

// Clear cancels.
//
// Deprecated: Use Cancel.
func (r *Runner) Clear() { r.Cancel() }

// Trouble returns the stats.
//
// Deprecated: Use Stats.
func (r *Runner) Trouble() Trouble { return r.Stats() }

// FullAmong returns the flows of those objects that are full.
//
// Deprecated: Use Flow.
func (v *View) FullAmong(objects []event.Object) map[event.Object]event.Flow {
	v.Expect(objects)
	full := map[event.Object]event.Flow{}
	for _, object := range objects {
		if flow := v.Flow(object); flow.Full {
			full[object] = flow
		}
	}
	return full
}

// List joins words as a sentence does: "a, b and c".
//
// Deprecated: Findings and explanations have it already.
func List(words []string) string { return prose.JoinAnd(words) }

// What follows is now the wait graph's.

func (v *View) graph() *wait.Graph {
	if v.waits == nil {
		v.waits = wait.New(v, wait.Hints{})
	}
	return v.waits
}

// Posture sums up what a process's threads are blocked on.
//
// Deprecated: Use finding.Why.
type Posture struct {
	// Reading and Writing are the pipe ends that the process waits on, each once.
	Reading, Writing []event.Descriptor
	// OnlyReading is set if the process waits on pipes and nothing else.
	OnlyReading, OneThread bool

	node *wait.Node
}

// IsBlocked reports whether the process waits ToRead or ToWrite on a descriptor.
func (p *Posture) IsBlocked(kind event.WaitKind, fd int) bool {
	return p.node != nil && p.node.IsBlocked(kind, fd)
}

// AwaitsAChild reports whether the process waits for a child to exit.
func (p *Posture) AwaitsAChild() bool { return p.node != nil && p.node.AwaitsChild() }

// Posture returns how a process stands.
//
// Deprecated: Use finding.Why.
func (v *View) Posture(pid int) *Posture {
	n := v.graph().Node(pid)
	return &Posture{n.Reads, n.Writes, n.OnlyReads, n.OneThread, n}
}

// Need is one thing that a process waits for.
//
// Deprecated: Use finding.Link.
type Need struct {
	// What completes "waiting for".
	What string
	// From are the processes that could provide that, which may include the waiter.
	From []int
}

// Needs lists what a process waits for, the most telling first. It is empty for one that is running.
//
// Deprecated: Use finding.Why.
func (v *View) Needs(pid int) (needs []Need) {
	if live := v.Process(pid); live != nil && live.State == event.Zombie {
		return []Need{{What: v.WaitingFor(pid)}}
	}
	for _, e := range v.graph().MainEdges(pid) {
		if e.Kind != wait.CPU {
			needs = append(needs, Need{v.graph().Object(wait.Link{PID: pid, Edge: e}), e.Holders})
		}
	}
	return needs
}

// WaitingFor is Needs in one line.
//
// Deprecated: Use finding.Why.
func (v *View) WaitingFor(pid int) string { return v.graph().WaitingFor(pid) }

// Providers are the other processes that one is seen to wait on.
//
// Deprecated: Use finding.Why.
func (v *View) Providers(pid int) []int { return v.graph().Providers(pid) }

// WaitsOn reports whether waiter is blocked until other exits or writes.
//
// Deprecated: Use finding.Why.
func (v *View) WaitsOn(waiter, other int) bool { return v.graph().WaitsOn(waiter, other) }

// DependsOn reports whether a chain of waits leads from one process to the other.
//
// Deprecated: Use finding.Why.
func (v *View) DependsOn(pid, other int) bool { return v.graph().Reaches(pid, other) }

// Feeding returns the descriptors by which writer holds the pipes that reader waits to read.
//
// Deprecated: Use Across.
func (v *View) Feeding(writer, reader int) []int {
	return v.FarFDs(v.graph().Node(reader).Reads, writer)
}

// PipeNoun names a pipe in a sentence.
//
// Deprecated: Findings and explanations have it already.
func PipeNoun(d event.Descriptor) string { return wait.PipeNoun(d) }
