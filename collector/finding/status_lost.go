package finding

import (
	"fmt"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/state"
)

type statusLostRule struct {
	rule
	failed *cache[childKey, *failedChild]
	// unclaimed is each parent's latest failed child that no wait has taken.
	unclaimed map[*state.Process]*failedChild
}

// childKey names a child as its parent does.
type childKey struct {
	parent event.ID
	pid    int
}

type failedChild struct {
	*state.Process
	takenBy *event.Reap
}

func newStatusLost(base rule) observer {
	r := &statusLostRule{rule: base, unclaimed: map[*state.Process]*failedChild{}}
	r.failed = newCache[childKey, *failedChild](&r.rule, raceWindow)
	return r
}

func (r *statusLostRule) size() int { return len(r.unclaimed) }

func (r *statusLostRule) ProcessEnded(p *state.Process) {
	delete(r.unclaimed, p)
	if p.Parent == nil || p.Parent.Ending != state.Alive {
		return
	}
	key := childKey{p.Parent.ID, p.LocalPID}
	// A spawn that failed to exec is reported to its caller by other means. Without the fork, a reap
	// can go unmatched: the wait may be older than the probes, and LocalPID is a guess.
	if p.Ending != state.Exited || !p.Failed() || failure.GaveUpExec(p) || p.Adopted || p.Recovered {
		r.failed.remove(p, key)
		return
	}
	child := &failedChild{Process: p}
	r.failed.put(p, key, child)
	r.unclaimed[p.Parent] = child
}

func (r *statusLostRule) Reaped(parent *state.Process, e *event.Reap) {
	child, _ := r.failed.get(parent, childKey{parent.ID, e.ChildPID})
	if e.Err != "" && e.Any {
		child = r.unclaimed[parent]
	}
	if child == nil {
		return
	}
	if r.unclaimed[parent] == child {
		delete(r.unclaimed, parent)
	}
	if e.Err == "" {
		child.takenBy = e
		return
	}
	// The waiter that won may not have returned yet.
	r.afterOrAtEnd(parent, raceWindow, func() { r.judge(parent, child, e) })
}

func (r *statusLostRule) judge(parent *state.Process, child *failedChild, loser *event.Reap) {
	winner := child.takenBy
	if !r.e.state.IntactSince(child.Ended) || winner != nil && (loser.Any || !winner.Any && winner.Thread == loser.Thread) {
		return // the parent got the status, and only asked twice
	}
	if winner == nil && child.Status.Waitable {
		return // a wait took the status unseen, having begun before the probes
	}
	fate := "the kernel discarded it, as it does while SIGCHLD is ignored"
	advice := "Leave SIGCHLD at its default, and never take ECHILD for success."
	if winner != nil {
		fate = fmt.Sprintf("another wait, on thread %d, had taken it", winner.Thread)
		advice = "Wait only for your own children by pid, or let the one reaper pass each status to its owner. Never take ECHILD for success."
	}
	r.report(Report{Subject: child.Process, Finding: Finding{
		Victim: parent.ID.PID, Culprit: parent.ID.PID, advice: advice, cause: fmt.Sprint(parent.ID),
		Message: fmt.Sprintf("%s %s, but %s got ECHILD on thread %d in place of that status: %s.",
			command(child.Process), howEnded(child.Status), label(parent), loser.Thread, fate),
	}})
}
