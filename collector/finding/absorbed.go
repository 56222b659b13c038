package finding

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// outcomeWait bounds the wait for a parent's outcome, in multiples of --hang-after.
	outcomeWait = 6
	// A parent has got over a failure once this many of the children that it has started since the failure have succeeded.
	movedOnAfter = 3
)

// absorbingRule is a rule whose failures are not reported if an ancestor of the process goes on to succeed.
type absorbingRule struct {
	rule
	// waiting holds the failures that wait for each living process's outcome.
	waiting map[*state.Process][]*pendingFailure
}

// pendingFailure is a failure that its job may yet absorb.
type pendingFailure struct {
	// above is the ancestor whose outcome is awaited, and since is when that wait began.
	above *state.Process
	since time.Time
	// started and succeeded count the children that the ancestor has started since then.
	started, succeeded int
	decided, absorbed  bool
	// onlyIfMissingHelper is set once the failure has reached an ancestor that absorbs nothing else.
	onlyIfMissingHelper bool
	timer               *timer
	// report is nil until the failure has been described, and again once it has been called.
	report          func()
	isMissingHelper bool
}

func newAbsorbingRule(base rule) absorbingRule {
	return absorbingRule{rule: base, waiting: map[*state.Process][]*pendingFailure{}}
}

func (r *absorbingRule) size() int { return len(r.waiting) }

// awaitOutcome follows p's failure up through its ancestors. It is called as p ends.
func (r *absorbingRule) awaitOutcome(p *state.Process) *pendingFailure {
	s := new(pendingFailure)
	s.timer = r.afterOrAtEnd(p, outcomeWait*r.e.hangAfter, func() {
		r.waiting[s.above] = slices.DeleteFunc(r.waiting[s.above], func(other *pendingFailure) bool { return other == s })
		if len(r.waiting[s.above]) == 0 {
			delete(r.waiting, s.above)
		}
		s.decide(s.started > 0)
	})
	if s.timer == nil {
		s.decide(true)
	} else {
		r.passToParent(s, p)
	}
	return s
}

// passToParent hands a failure to the parent of the process that has just failed.
func (r *absorbingRule) passToParent(s *pendingFailure, failed *state.Process) {
	parent := failed.Parent
	switch {
	case parent == nil || parent.Ending != state.Alive:
		r.resolve(s, false)
	case failure.IsAgentsOwn(parent) && !isInAgentsGroup(failed):
		r.resolve(s, false)
	default:
		s.onlyIfMissingHelper = s.onlyIfMissingHelper || failure.AbsorbsOnlyMissingHelper(parent)
		s.above, s.since, s.started, s.succeeded = parent, r.now(), 0, 0
		r.waiting[parent] = append(r.waiting[parent], s)
		s.reportIfDue()
	}
}

// isInAgentsGroup reports whether p's agent is itself the job, as the command of `run` is.
func isInAgentsGroup(p *state.Process) bool { return p.Group == p.Agent.Process.Group }

func (r *absorbingRule) resolve(s *pendingFailure, absorbed bool) {
	r.e.timers.stop(s.timer)
	s.decide(absorbed)
}

func (s *pendingFailure) decide(absorbed bool) {
	s.decided, s.absorbed = true, absorbed
	s.reportIfDue()
}

// unlessAbsorbed calls report once it is known that the failure stands.
func (s *pendingFailure) unlessAbsorbed(report func()) {
	s.report = report
	s.reportIfDue()
}

func (s *pendingFailure) reportIfDue() {
	stands := s.decided && !s.absorbed || s.onlyIfMissingHelper && !s.isMissingHelper
	if report := s.report; report != nil && stands {
		s.report = nil
		report()
	}
}

func (r *absorbingRule) ProcessStarted(p *state.Process) {
	for _, s := range r.waiting[p.Parent] {
		s.started++
	}
}

func (r *absorbingRule) ProcessEnded(p *state.Process) {
	if len(r.waiting) == 0 {
		return
	}
	failures := r.waiting[p]
	delete(r.waiting, p)
	for _, s := range failures {
		if p.Ending == state.Exited && p.Failed() {
			r.passToParent(s, p)
		} else {
			r.resolve(s, true)
		}
	}
	if siblings := r.waiting[p.Parent]; len(siblings) > 0 && !p.Failed() {
		r.waiting[p.Parent] = slices.DeleteFunc(siblings, func(s *pendingFailure) bool {
			if p.Started.After(s.since) {
				s.succeeded++
			}
			if s.succeeded >= movedOnAfter {
				r.resolve(s, true)
			}
			return s.decided
		})
	}
}
