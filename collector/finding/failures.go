package finding

import (
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/state"
)

// diagnoses is no finding's kind. It names the failureObserver's quota, in the log and the metrics.
const diagnoses Kind = "diagnoses"

// failureObserver is not a rule.
// It feeds a failure.Tracker, whose diagnoses go on process spans and into other rules' findings.
type failureObserver struct {
	state.NopObserver
	tracker *failure.Tracker
}

var _ state.CallObserver = (*failureObserver)(nil)

// newFailureObserver counts its queries against the quota of owner.
func newFailureObserver(owner rule) *failureObserver {
	tracker := failure.NewTracker(owner.e.state, func(p *state.Process, look func(*inspect.View) failure.Analysis, done func(failure.Analysis, bool)) {
		query(&owner, p, look, func(a failure.Analysis, err error) { done(a, err == nil) })
	})
	owner.e.cacheSizes = append(owner.e.cacheSizes, tracker.Size) // counted as a cache, since an agent's entry stays for as long as the agent runs
	return &failureObserver{tracker: tracker}
}

func (o *failureObserver) ProcessStarted(p *state.Process)         { o.tracker.Started(p) }
func (o *failureObserver) ProcessExeced(p *state.Process)          { o.tracker.Execed(p) }
func (o *failureObserver) ProcessEnded(p *state.Process)           { o.tracker.Ended(p) }
func (o *failureObserver) Reaped(p *state.Process, e *event.Reap)  { o.tracker.Reaped(p, e) }
func (o *failureObserver) ConnectEnded(c *state.Connect)           { o.tracker.ConnectEnded(c) }
func (o *failureObserver) Bound(p *state.Process, a event.Address) { o.tracker.Bound(p, a) }

func (o *failureObserver) ListenFailed(p *state.Process, e *event.ListenFailed) {
	o.tracker.ListenFailed(p, e)
}

func (o *failureObserver) CallFailed(p *state.Process, e *event.CallFailed) {
	o.tracker.CallFailed(p, e)
}

func (o *failureObserver) ProcessExiting(p *state.Process) { o.tracker.Exiting(p) }

// DiagnosisOf returns why p failed, or nil. Any observer may ask while it is being told that p has ended.
func (e *Engine) DiagnosisOf(p *state.Process) *failure.Diagnosis {
	return e.failures.tracker.DiagnosisOf(p)
}
