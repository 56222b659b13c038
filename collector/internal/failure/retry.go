package failure

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// Failures that span less than shortestRetry are one attempt, and failures longestGap apart are unrelated.
	shortestRetry, longestGap = 200 * time.Millisecond, 5 * time.Minute
	// retrySlack is how late the next attempt may be, beyond twice the usual gap.
	retrySlack = time.Second
)

// Retry is one call that fails again and again: in one process, or in a run of its children.
type Retry struct {
	Count       int
	First, Last time.Time
	// Refused is false if the call only finds that a file is or isn't there, as a healthy daemon's calls may for ever.
	Refused bool

	call   *event.CallFailed
	ranked rankedCall
	who    string
	args   redact.Mode
	// For a run of children, child is the program's name, and diagnosis is that of the latest child.
	child     string
	diagnosis *Diagnosis
}

// IsOfChildren reports whether each try is a process of its own.
func (r *Retry) IsOfChildren() bool { return r.child != "" }

func isLooping(count int, first, last, nextReport, now time.Time) bool {
	lasted := last.Sub(first)
	if count < 2 || lasted < shortestRetry {
		return false
	}
	if nextReport.After(last) {
		last = nextReport
	}
	return now.Sub(last) <= 2*lasted/time.Duration(count-1)+retrySlack
}

func isRetrying(e *event.CallFailed, now time.Time) bool {
	return !isPolling(e) && isLooping(e.Count, e.First, e.Last, e.NextReport, now)
}

// isPolling is true of the errors that an event loop meets all day.
func isPolling(e *event.CallFailed) bool {
	return e.Err == "EAGAIN" && (e.Intent == event.Reading || e.Intent == event.Writing)
}

func isRefusal(e *event.CallFailed) bool {
	return !isRoutineError(e.Err) || e.Intent == event.Creating || e.Intent == event.Connecting
}

func (h *history) extendRun(child *state.Process, d *Diagnosis) {
	run := &Retry{Count: 1, First: child.Ended, Last: child.Ended, Refused: isRefusal(d.call), call: d.call, child: d.Origin.Name(), diagnosis: d}
	run.ranked = newRankedCall(d.Origin, d.call)
	if i := slices.IndexFunc(h.runs, func(r *Retry) bool { return isAlike(r.call, d.call) }); i >= 0 {
		// Children that fail side by side are not trying again.
		earlier := h.runs[i]
		if child.Started.Before(earlier.Last) {
			return
		}
		if child.Ended.Sub(earlier.Last) < longestGap {
			run.Count, run.First = earlier.Count+1, earlier.First
		}
		h.runs = slices.Delete(h.runs, i, i+1)
	}
	h.runs = appendCapped(h.runs, run, maxRuns)
}

func (h *history) lastRun(now time.Time) *Retry {
	for _, run := range slices.Backward(h.runs) {
		if isLooping(run.Count, run.First, run.Last, run.Last, now) {
			return run
		}
	}
	return nil
}

// Retry returns the loop that p is in, or nil. Among several loops it prefers a refused call, and then the latest.
func (t *Tracker) Retry(p *state.Process) *Retry {
	h, now := t.histories[p], t.state.Now()
	if h == nil {
		return nil
	}
	run := h.lastRun(now)
	var best *event.CallFailed
	for _, e := range h.calls {
		isTelling := !isRoutineError(e.Err) || h.optionality(e) < 2 || h.onlyRepeats(e, now)
		// A program that makes sure that its folder exists before each piece of work is not waiting for the folder to go.
		isTelling = isTelling && (!makesSureOfFolder(e) || isLockName(e.Target.File.Path))
		if isRetrying(e, now) && isTelling && h.commandSearch(p, e) == 0 && (best == nil || isRefusal(e) || !isRefusal(best)) {
			best = e
		}
	}
	switch {
	case best != nil && (run == nil || isRefusal(best) && !run.Refused):
		return t.RetryOf(p, best)
	case run != nil:
		return t.runOf(p, run)
	default:
		return nil
	}
}

// Tried is Retry for a trace that is too brief to see a second try: a refusal that p or one of its children has
// met once, or the one file that p has looked for. It returns nil if there is neither.
func (t *Tracker) Tried(p *state.Process) *Retry {
	h := t.histories[p]
	if h == nil || !p.Adopted { // a process that has just started is full of searches
		return nil
	}
	for _, e := range slices.Backward(h.calls) {
		if isRefusal(e) && !isPolling(e) && !makesSureOfFolder(e) && h.optionality(e) == 0 {
			return t.RetryOf(p, e)
		}
	}
	switch {
	case len(h.runs) > 0:
		return t.runOf(p, h.runs[len(h.runs)-1])
	case len(h.calls) == 1 && h.calls[0].Err == "ENOENT":
		return t.RetryOf(p, h.calls[0])
	default:
		return nil
	}
}

func (t *Tracker) runOf(p *state.Process, run *Retry) *Retry {
	retry := *run
	retry.who, retry.args = label(p), t.state.Args()
	return &retry
}

// RetryOf is the loop of one of p's own calls.
func (t *Tracker) RetryOf(p *state.Process, e *event.CallFailed) *Retry {
	return &Retry{Count: e.Count, First: e.First, Last: e.Last, Refused: isRefusal(e), call: e, ranked: newRankedCall(p, e), who: label(p), args: t.state.Args()}
}

// onlyRepeats reports whether no other call is being retried. A loop that waits for a file tries only that.
func (h *history) onlyRepeats(e *event.CallFailed, now time.Time) bool {
	return !slices.ContainsFunc(h.calls, func(other *event.CallFailed) bool { return other != e && isRetrying(other, now) })
}

// Describe looks for the reason. It may run on any goroutine. The explanation is empty if the loop is over.
func (r *Retry) Describe(view *inspect.View) Analysis {
	a, isStillValid := newExaminer(view, r.args).explain(r.ranked)
	if !isStillValid {
		return Analysis{}
	}
	who := r.who
	if r.child != "" {
		who = fmt.Sprintf("%s keeps running %s, which", r.who, r.child)
	}
	a.Explanation = bounded(fmt.Sprintf("%s has failed to %s%s%s.", who, a.Attempt, repeats(r.Count, r.Last.Sub(r.First)), because(a.Reason)))
	return a
}
