package finding

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/state"
)

// retryWithin is how soon a second attempt must work for the first failure not to be reported.
const retryWithin = 500 * time.Millisecond

// retryableErrors are the errors that a caller gets round by itself: make hands a script to the shell, and Go waits for a writer.
var retryableErrors = []event.Errno{"ENOEXEC", "ETXTBSY"}

type execFailedRule struct {
	absorbingRule
	// retries holds each living parent's latest retryable failure.
	retries map[*state.Process]*retry
}

type retry struct {
	path   string
	worked bool
}

func newExecFailed(base rule) observer {
	return &execFailedRule{absorbingRule: newAbsorbingRule(base), retries: map[*state.Process]*retry{}}
}

func (r *execFailedRule) size() int { return len(r.retries) + r.absorbingRule.size() }

func (r *execFailedRule) ProcessExeced(p *state.Process) {
	again := r.retries[p.Parent]
	if again == nil {
		return
	}
	if p.Program.Path == again.path || argv.IsShell(p.Program.Image) && p.Name() == argv.Base(again.path) {
		again.worked = true
	}
}

func (r *execFailedRule) ProcessEnded(p *state.Process) {
	r.absorbingRule.ProcessEnded(p)
	delete(r.retries, p)
	diagnosis := r.e.DiagnosisOf(p)
	if diagnosis == nil || !failure.GaveUpExec(p) || !r.e.state.IntactSince(p.FailedExecs[0].Time) {
		return
	}
	telling := p.FailedExec()
	cause := causeOf(p, telling.File.Path, string(telling.Err))
	again, outcome := r.expectRetry(p, telling), r.awaitOutcome(p)
	diagnosis.Then(func(a failure.Analysis) {
		report := func() {
			if again == nil || !again.worked {
				r.report(Report{Subject: p, Finding: Finding{
					Victim: p.ID.PID, Culprit: a.Culprit, Message: a.Explanation, advice: a.Advice, cause: cause,
				}})
			}
		}
		outcome.isMissingHelper = a.IsMissingHelper
		outcome.unlessAbsorbed(func() {
			if again == nil {
				report()
			} else {
				r.afterOrAtEnd(p, retryWithin, report)
			}
		})
	})
}

// expectRetry returns nil if the failure is final.
func (r *execFailedRule) expectRetry(p *state.Process, failed *event.ExecFailed) *retry {
	if p.Parent == nil || p.Parent.Ending != state.Alive || !slices.Contains(retryableErrors, failed.Err) {
		return nil
	}
	if again := r.retries[p.Parent]; again == nil || again.worked || again.path != failed.File.Path {
		r.retries[p.Parent] = &retry{path: failed.File.Path}
	}
	return r.retries[p.Parent]
}
