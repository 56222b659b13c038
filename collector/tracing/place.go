package tracing

import (
	"time"

	"github.com/kinspan/kinspan/collector/internal/membership"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// ParseTraceParent returns the span that a value of TRACEPARENT names, or zero.
func ParseTraceParent(value string) span.Ref { return membership.ParseTraceParent(value) }

// nodeBelow places something that p began at the given time.
func nodeBelow(p *state.Process, at time.Time) *job.Node {
	if membership.IsLongLived(p, at) {
		return job.New(at)
	}
	return p.Node.Child(at)
}

// nodeOf places a new process. The selected process goes under caller, unless that is zero.
func nodeOf(p *state.Process, caller span.Ref) *job.Node {
	switch {
	case p.Parent == nil && caller != span.Ref{}:
		return job.Under(caller, p.Started)
	case p.Parent == nil:
		return job.New(p.Started)
	case p.Adopted: // even a job that ran before tracing began shares its agent's trace
		return p.Parent.Node.Child(p.Started)
	default:
		return nodeBelow(p.Parent, p.Started)
	}
}

// detachChildren gives a trace of its own to each child that has turned out to be a job, if it is not too late.
func detachChildren(s *state.State, starter *state.Process) {
	for p := range s.Processes() {
		if p.Node == nil { // the process whose start has shown that its parent starts jobs
			continue
		}
		if alive, _ := p.Children(); p.Parent == starter && !p.Adopted && alive == 0 {
			p.Node.Detach()
			shareNumber(p)
		}
		setNodeGroup(p)
	}
}

// shareNumber gives the trace that a job starts the job's number, so that the history files an agent's pipe in that trace with the job.
func shareNumber(p *state.Process) {
	if p.Node.IsRoot && p.LeadsGroup() {
		p.Node.Job.Number = p.Group.Number
	}
}

// historyJob is the job that p's spans belong to, or zero for those of an agent or an untraced process, which are grouped by trace.
func historyJob(p *state.Process) span.Job {
	if p.Group == nil || p.Group.IsAgent {
		return span.Job{}
	}
	return span.Job{Number: p.Group.Number, PID: p.Group.PID}
}
