package finding

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/state"
)

// A wait is reported if it lasted shortestWait.
// A long wait is reported in parts, since backends drop spans that began long ago.
const shortestWait, longestWait = time.Second, 30 * time.Minute

// Wait is a stretch for which one thing held a job up.
type Wait struct {
	// Waiter is the process at the end of the chain.
	Waiter         *state.Process
	Kind, Resource string
	// Holder is the pid of the process that could end the wait, or 0.
	Holder      int
	Start, End  time.Time
	Explanation string
	// Continued is set if the wait goes on in another Wait.
	Continued bool
}

// member is what the looks have shown of one process.
type member struct {
	*wait.Timeline
	// born is when the process really started, which for an adopted process is before its span starts.
	born time.Time
	// waiter is the process at the end of this process's current chain, if the waiter is traced.
	waiter *state.Process
}

func (m *monitor) recordWaits(w *watched, s *sample) {
	gap := firstLookAt
	if w.last != nil {
		gap = s.at.Sub(w.last.at)
	}
	for p, seen := range w.members {
		summary, checked := s.summaries[p.ID.PID]
		if !checked && seen == nil || p.Started.After(s.at) {
			continue
		}
		if seen == nil {
			seen = m.startTimeline(w, p, s)
		}
		// What an agent waits for between jobs holds nothing up.
		if summary != nil && w.group.IsAgent && !summary.Edge.IsUnusual() {
			summary = nil
		}
		var waiter *state.Process
		if summary != nil {
			waiter = m.e.state.Process(summary.Edge.Waiter)
		}
		ended := seen.Add(s.at, summary, gap)
		if p == w.root {
			m.recordRoot(w, seen, ended)
		}
		seen.waiter = waiter
	}
}

func (m *monitor) startTimeline(w *watched, p *state.Process, s *sample) *member {
	born := p.Started
	if p.Adopted {
		born = s.at.Add(-s.ages[p.ID.PID])
	}
	if p == w.root {
		w.group.Started = born
	}
	w.members[p] = &member{Timeline: wait.NewTimeline(born), born: born}
	return w.members[p]
}

func (m *monitor) recordRoot(w *watched, root *member, ended wait.Run) {
	current := root.Current
	switch {
	case ended.Summary != nil:
		m.reportWait(w, root.waiter, ended, false)
		// A poller that is caught awake now and then has not changed.
		if ended.Edge.Weight() > 1 || current.Summary != nil && current.Edge.Weight() > 1 {
			w.changed = m.now()
		}
	case current.Summary != nil && current.End.Sub(w.unreportedSince(root.waiter, current)) >= longestWait:
		m.reportWait(w, root.waiter, current, true)
	}
}

// endWaits closes the runs that end with p.
func (m *monitor) endWaits(w *watched, p *state.Process) {
	if w.members[p] == nil {
		return
	}
	for other, seen := range w.members {
		if seen == nil || other != p && seen.waiter != p {
			continue
		}
		if ended := seen.Close(p.Ended, minGap); other == w.root && ended.Summary != nil {
			m.reportWait(w, seen.waiter, ended, false)
		}
	}
}

// unreportedSince is the start of the part of a run that has not been reported.
func (w *watched) unreportedSince(waiter *state.Process, run wait.Run) time.Time {
	start := run.Start
	if waiter != nil && waiter.Started.After(start) {
		start = waiter.Started
	}
	if w.reportedUntil.After(start) {
		return w.reportedUntil
	}
	return start
}

func (m *monitor) reportWait(w *watched, waiter *state.Process, run wait.Run, continued bool) {
	if report := m.waitOf(w, waiter, run); report != nil && m.e.waited != nil {
		report.Continued, w.reportedUntil = continued, run.End
		m.e.waited(report)
	}
}

// waitOf returns nil for a run that is not worth a span in this job.
func (m *monitor) waitOf(w *watched, waiter *state.Process, run wait.Run) *Wait {
	if run.Summary == nil || run.Edge.Kind == wait.Unknown || waiter == nil || waiter.Group != w.group {
		return nil
	}
	start := w.unreportedSince(waiter, run)
	if run.End.Sub(start) < shortestWait {
		return nil
	}
	return &Wait{
		Waiter: waiter, Kind: string(run.Edge.Kind), Resource: run.Edge.Resource, Holder: run.Edge.Holder(),
		Start: start, End: run.End, Explanation: run.Alone(run.End.Sub(run.Start)),
	}
}

// Waiting returns the wait that holds p's job up now, or nil.
func (e *Engine) Waiting(p *state.Process) *Wait {
	w := e.monitor.of(p)
	if w == nil || w.members[w.root] == nil {
		return nil
	}
	root := w.members[w.root]
	run, _ := root.SoFar(e.state.Now())
	if run.Summary != nil && run.Edge.Kind == wait.Child { // a snapshot shows the child already
		return nil
	}
	return e.monitor.waitOf(w, root.waiter, run)
}

// IsServing reports whether p's job has lately been seen to wait for clients.
func (e *Engine) IsServing(p *state.Process) bool {
	w := e.monitor.of(p)
	return w != nil && e.state.Now().Sub(w.served) <= 2*maxGap
}

// Explain says what p has spent its time waiting for, until its end has been observed.
// It is empty unless p failed or has lasted past HangAfter, and something telling was seen.
// If isMain is set, the wait explains p better than its failure does.
func (e *Engine) Explain(p *state.Process) (explanation string, isMain bool) {
	w := e.monitor.of(p)
	if w == nil || w.members[p] == nil {
		return "", false
	}
	seen, now := w.members[p], e.state.Now()
	life, ended := now.Sub(seen.born), p.Ending == state.Exited || p.Ending == state.Vanished
	wasSignalled, shortest := p.Status.Signal != "", min(shortestWait, e.hangAfter/2)
	summary, spent := seen.Main(now, max(shortest, life/10))
	// For a process that is still held up, or was cut short, the current wait matters most.
	run, soFar := seen.SoFar(now)
	if (!ended || wasSignalled) && e.outweighs(run, soFar, summary) {
		summary, spent = run.Summary, soFar
	}
	if summary == nil || spent < shortest {
		return "", false
	}
	failedOverIt := p.Failed() && summary.Edge.IsUnusual()
	if life < e.hangAfter && !wasSignalled && !failedOverIt {
		return "", false
	}
	return summary.Share(spent, life, ended), isMainCause(summary.Edge, p.Status, 2*spent >= life)
}

// outweighs reports whether the current run, whose wait has taken soFar in all, says more than the main wait, which may be nil.
func (e *Engine) outweighs(run wait.Run, soFar time.Duration, main *wait.Summary) bool {
	switch {
	case run.Summary == nil || run.Edge.Weight() == 0:
		return false
	case main == nil || run.End.Sub(run.Start) >= e.hangAfter:
		return true
	default:
		return run.Edge.Weight() >= main.Edge.Weight() && soFar >= shortestWait
	}
}

// isMainCause reports whether a wait explains a process better than its status does.
func isMainCause(edge *wait.Edge, status event.Status, tookHalfItsLife bool) bool {
	wasKilled := status.Signal != "" && !status.OutOfMemory
	switch {
	case edge.Kind == wait.CPU:
		return wasKilled && !failure.IsCrash(status)
	case edge.Kind == wait.Retry && status.Failed(): // the call that it gave up on says more
		return wasKilled
	default:
		return wasKilled || tookHalfItsLife && edge.Weight() > 1
	}
}
