package finding

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/state"
)

// A process counts as retrying once it has failed this often, over this long.
const retriesToReport, retryingToReport = 3, time.Second

// limitHitRule reports the failures that come from a lack of disk, quota, tasks or memory.
type limitHitRule struct{ absorbingRule }

var _ state.CallObserver = (*limitHitRule)(nil)

func newLimitHit(base rule) observer { return &limitHitRule{newAbsorbingRule(base)} }

func (r *limitHitRule) ProcessEnded(p *state.Process) {
	r.absorbingRule.ProcessEnded(p)
	if d := r.e.DiagnosisOf(p); d != nil && d.Origin == p && d.MayBeExhausted() && deathOf(p) == ordinaryEnd {
		outcome := r.awaitOutcome(p)
		d.Then(func(a failure.Analysis) { outcome.unlessAbsorbed(func() { r.reportShortage(p, a) }) })
	}
}

func (r *limitHitRule) CallFailed(p *state.Process, e *event.CallFailed) {
	isShortage := e.Err == "ENOSPC" || e.Err == "EDQUOT" || e.Intent == event.Forking
	if isShortage && e.Count >= retriesToReport && e.Last.Sub(e.First) >= retryingToReport {
		query(&r.rule, p, r.e.failures.tracker.RetryOf(p, e).Describe, func(a failure.Analysis, _ error) { r.reportShortage(p, a) })
	}
}

func (r *limitHitRule) reportShortage(p *state.Process, a failure.Analysis) {
	if a.Exhausted != "" {
		r.report(Report{Subject: p, Finding: Finding{
			Victim: p.ID.PID, Message: a.Explanation, advice: a.Advice, cause: causeOf(p, a.Exhausted, string(a.Err)),
		}})
	}
}
