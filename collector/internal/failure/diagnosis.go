package failure

import (
	"fmt"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// Analysis is a failure in words. Its Explanation is empty if nothing turned out to be telling.
type Analysis struct {
	state.Failure
	// Attempt completes "could not", and Reason follows it. Advice is set if the failure may become a finding.
	Attempt, Reason, Advice string
	// Culprit is the process that holds the lock or the file, or was the peer.
	Culprit int
	// Exhausted names the file system or the limit that has run out, if one has.
	Exhausted string
	// IsMissingHelper is set for a program that simply doesn't exist.
	IsMissingHelper bool
}

// Diagnosis is why a process failed. Its analysis may still wait for a look at the host.
type Diagnosis struct {
	// Origin is the process that the failure began with: the diagnosed process, or a descendant.
	Origin *state.Process
	// call is the likeliest failed call before the look, and nil if no call is to blame.
	call *event.CallFailed

	analysis Analysis
	known    bool
	waiting  []func(Analysis)
}

// Then calls do once the analysis is known, which may be at once.
func (d *Diagnosis) Then(do func(Analysis)) {
	if d.known {
		do(d.analysis)
	} else {
		d.waiting = append(d.waiting, do)
	}
}

// MayBeExhausted reports whether the analysis could turn out to name something that has run out.
func (d *Diagnosis) MayBeExhausted() bool {
	return d.call != nil && (d.call.Intent == event.Forking || slices.Contains([]event.Errno{"ENOSPC", "EDQUOT", "ENOMEM"}, d.call.Err))
}

// For is the analysis as p's span carries it, where p is the origin or a process that failed as a result.
func (d *Diagnosis) For(p *state.Process, a Analysis) state.Failure {
	if p != d.Origin && p.Failed() && a.Explanation != "" {
		a.Explanation = bounded(a.Explanation + " Then " + ending(p) + ".")
	}
	return a.Failure
}

func (d *Diagnosis) resolve(a Analysis) {
	a.Explanation = bounded(a.Explanation)
	d.analysis, d.known = a, true
	for _, do := range d.waiting {
		do(a)
	}
	d.waiting = nil
}

func (t *Tracker) diagnose(p *state.Process, h *history) *Diagnosis {
	switch {
	case !p.Failed():
		return h.causeAmongChildren(h.lastFailedChild(p))
	case GaveUpExec(p):
		return t.diagnoseExec(p)
	case p.Status.OutOfMemory || p.Status.InLoader:
		return diagnoseDeath(p)
	}
	ranked, child := h.rankCalls(p), h.lastFailedChild(p)
	if len(ranked) > 0 && (child == nil || ranked[0].outranks(child)) {
		if earlier := h.causeOf(ranked[0].CallFailed, ranked[0].Last); earlier != nil {
			return earlier
		}
		return t.diagnoseCalls(p, ranked)
	}
	if run := h.lastRun(p.Ended); run != nil && (child == nil || child.diagnosis != nil && child.diagnosis.call == run.call) {
		return diagnoseRun(p, run)
	}
	if d := diagnoseDeath(p); d != nil {
		return d
	}
	return h.causeAmongChildren(child)
}

// investigate makes a diagnosis that explain completes. If the host can't be looked at, explain gets a view that sees nothing.
func (t *Tracker) investigate(p *state.Process, call *event.CallFailed, explain func(examiner) Analysis) *Diagnosis {
	d, args := &Diagnosis{Origin: p, call: call}, t.state.Args()
	look := func(view *inspect.View) Analysis { return explain(newExaminer(view, args)) }
	t.query(p, look, func(a Analysis, looked bool) {
		if !looked {
			a = look(inspect.NewView(event.EmptyView{}, args))
		}
		d.resolve(a)
	})
	return d
}

func (t *Tracker) diagnoseCalls(p *state.Process, ranked []rankedCall) *Diagnosis {
	ending := ending(p)
	return t.investigate(p, ranked[0].CallFailed, func(x examiner) Analysis {
		for _, rc := range ranked {
			if a, isStillValid := x.explain(rc); isStillValid {
				a.Explanation = fmt.Sprintf("%s after it could not %s%s%s.", ending, a.Attempt, repeats(rc.Count, rc.Last.Sub(rc.First)), because(a.Reason))
				return a
			}
		}
		return Analysis{}
	})
}

// diagnoseRun is for a process that gave up on a loop. Its children's failures have been looked into already.
func diagnoseRun(p *state.Process, run *Retry) *Diagnosis {
	d, ending, times := &Diagnosis{Origin: p, call: run.call}, ending(p), repeats(run.Count, run.Last.Sub(run.First))
	run.diagnosis.Then(func(a Analysis) {
		if a.Explanation != "" {
			a.Explanation = fmt.Sprintf("%s after %s could not %s%s%s.", ending, run.child, a.Attempt, times, because(a.Reason))
		}
		a.Exhausted = ""
		d.resolve(a)
	})
	return d
}
