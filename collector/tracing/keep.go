package tracing

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// maxHeldSpans bounds the memory of the spans whose jobs are yet to be judged, to about 15 MB.
const maxHeldSpans = 10_000

// troubleFilter holds each job's spans until it knows whether the job was trouble.
type troubleFilter struct {
	// linger is how long after its last span a job may still get a finding.
	linger time.Duration
	jobs   map[*job.Job]*heldJob
	// order has the held jobs, oldest first.
	order []*heldJob
	held  int

	leftJobs, leftSpans uint64
}

type heldJob struct {
	job   *job.Job
	spans []*span.Span
	last  time.Time
}

// markLongJobs counts a job that has run for long as trouble, unless it is a service.
func markLongJobs(s *state.State, isService func(*state.Process) bool) {
	for p := range s.Processes() {
		if j := p.Node.Job; !j.Trouble && s.Now().Sub(j.Started) >= job.Long {
			// A job whose first process has gone is not slow: it has only left a daemon behind.
			j.Trouble = p.Node.IsRoot && !isService(p)
			j.Routine = !j.Trouble
		}
	}
}

// isService reports whether a job is meant to run for ever. p is its oldest living process.
func isService(p *state.Process, explainer Explainer) bool {
	identity := jobOf(p)
	switch {
	case p.Group.IsAgent:
		return false
	case !p.LeadsGroup(), p.Program.Plugin, identity != nil && identity.IsService:
		return true
	default:
		return explainer.IsServing(p)
	}
}

// pass takes newly finished spans, and returns those that are now known to be wanted.
func (t *troubleFilter) pass(batch []finished, now time.Time) (wanted []*span.Span) {
	for _, f := range batch {
		j := f.job
		// Lost events may hide a failure.
		j.Trouble = j.Trouble || !j.LeftOut && j.Incomplete
		switch h := t.jobs[j]; {
		case h != nil:
			h.spans, h.last = append(h.spans, f.span), now
			t.held++
		case j.Trouble:
			wanted = append(wanted, f.span)
		case j.LeftOut:
			t.leftSpans++
		default:
			h = &heldJob{job: j, spans: []*span.Span{f.span}, last: now}
			t.jobs[j], t.order = h, append(t.order, h)
			t.held++
		}
	}

	wanted = t.decide(wanted, func(h *heldJob) bool {
		return h.job.Trouble || !h.job.IsOpen() && now.Sub(h.last) >= t.linger
	})
	// Under pressure, healthy jobs go early. A job that still runs is sent rather than lost.
	wanted = t.decide(wanted, func(h *heldJob) bool { return t.held > maxHeldSpans && (!h.job.IsOpen() || h.job.Routine) })
	excess := t.held - maxHeldSpans
	if excess <= 0 {
		return wanted
	}
	for i := 0; excess > 0; i++ {
		t.order[i].job.Trouble = true
		excess -= len(t.order[i].spans)
	}
	return t.decide(wanted, func(h *heldJob) bool { return h.job.Trouble })
}

// decide lets go of the jobs that are due, adding the troubled jobs' spans to wanted.
func (t *troubleFilter) decide(wanted []*span.Span, due func(*heldJob) bool) []*span.Span {
	t.order = slices.DeleteFunc(t.order, func(h *heldJob) bool {
		if !due(h) {
			return false
		}
		delete(t.jobs, h.job)
		t.held -= len(h.spans)
		if h.job.Trouble {
			wanted = append(wanted, h.spans...)
		} else {
			h.job.LeftOut = true
			t.leftJobs, t.leftSpans = t.leftJobs+1, t.leftSpans+uint64(len(h.spans))
		}
		return true
	})
	return wanted
}
