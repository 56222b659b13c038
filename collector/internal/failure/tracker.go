// Package failure works out why a process failed, or what it keeps retrying.
//
// Most failed calls are harmless, and nearly every process that fails has made
// one. So they are ranked, and where none stands out, nothing is said.
package failure

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// These bound what is remembered of one process. The oldest entry goes first, since the latest say most.
const maxCalls, maxFailedChildren, maxRuns, maxFound = 24, 8, 4, 8

// Query runs look against the OS, and then calls done on the state's goroutine. It reports whether look ran.
type Query func(p *state.Process, look func(*inspect.View) Analysis, done func(a Analysis, looked bool))

// Tracker follows the failures of each process. Its owner tells it of each change of state.
type Tracker struct {
	state     *state.State
	query     Query
	histories map[*state.Process]*history
	// diagnosed is the process that exited last, and diagnosis is why it failed, or nil.
	// The state ends one process at a time, so one entry is enough.
	diagnosed *state.Process
	diagnosis *Diagnosis
}

type history struct {
	// calls are the calls that failed since the process's last exec.
	calls []*event.CallFailed
	// forks are when the process's latest children started, newest last.
	forks        [maxCleanups + 1]time.Time
	lastChildEnd time.Time
	children     []*failedChild
	runs         []*Retry
	// found names the programs that the process's latest children ran.
	found []string
}

// NewTracker returns a Tracker that knows nothing yet.
func NewTracker(s *state.State, query Query) *Tracker {
	return &Tracker{state: s, query: query, histories: map[*state.Process]*history{}}
}

// Size is how many processes the tracker remembers.
func (t *Tracker) Size() int { return len(t.histories) }

func (t *Tracker) historyOf(p *state.Process) *history {
	h := t.histories[p]
	if h == nil {
		h = new(history)
		if p.Ending == state.Alive {
			t.histories[p] = h
		}
	}
	return h
}

// Started notes a fork.
func (t *Tracker) Started(p *state.Process) {
	if p.Parent != nil && !p.Adopted {
		forks := t.historyOf(p.Parent).forks[:]
		copy(forks, forks[1:])
		forks[maxCleanups] = p.Started
	}
}

// forksSince counts the children started since the given time, up to one more than maxCleanups.
func (h *history) forksSince(at time.Time) (count int) {
	for _, fork := range h.forks {
		if fork.After(at) {
			count++
		}
	}
	return count
}

// Execed forgets what the previous program tried.
func (t *Tracker) Execed(p *state.Process) {
	delete(t.histories, p)
	if parent, name := t.histories[p.Parent], argv.Base(p.Program.Path); parent != nil && !slices.Contains(parent.found, name) {
		parent.found = appendCapped(parent.found, name, maxFound)
	}
}

// CallFailed notes a failed call, replacing any earlier record of the same call.
func (t *Tracker) CallFailed(p *state.Process, e *event.CallFailed) {
	if isNoise(e) {
		return
	}
	h := t.historyOf(p)
	h.calls = slices.DeleteFunc(h.calls, func(known *event.CallFailed) bool { return isAlike(known, e) })
	h.calls = appendCapped(h.calls, e, maxCalls)
}

// ConnectEnded notes a connect that failed, or forgets the failures that a successful connect has made up for.
func (t *Tracker) ConnectEnded(c *state.Connect) {
	switch {
	case c.Unfinished || c.Unknown:
	case c.Err == "ECANCELED" && c.Ended.Sub(c.Started) < shortestTimeout: // it lost a race between two addresses
	case c.Err != "":
		t.socketFailed(c.Process, "connect", event.Connecting, c.Address, c.Err)
	default:
		t.forget(c.Process, event.Connecting, c.Address)
	}
}

// shortestTimeout is less than any program waits for a connect before it gives up.
const shortestTimeout = 400 * time.Millisecond

// ListenFailed notes a bind or a listen that failed.
func (t *Tracker) ListenFailed(p *state.Process, e *event.ListenFailed) {
	t.socketFailed(p, "bind", event.Binding, e.Address, e.Err)
}

// Bound forgets the failed binds that this successful bind has made up for.
func (t *Tracker) Bound(p *state.Process, address event.Address) { t.forget(p, event.Binding, address) }

func (t *Tracker) socketFailed(p *state.Process, call string, intent event.Intent, address event.Address, err event.Errno) {
	now := t.state.Now()
	e := &event.CallFailed{
		Call: call, Intent: intent, Err: err, Target: event.Target{Peer: address}, As: event.Credentials{User: p.User},
		Count: 1, First: now, Last: now,
	}
	for _, known := range t.historyOf(p).calls {
		if isAlike(known, e) && now.Sub(known.Last) < longestGap {
			e.Count, e.First = known.Count+1, known.First
		}
	}
	t.CallFailed(p, e)
}

// forget drops the failures that a success has made up for. Any TCP address counts as a fallback for any other.
func (t *Tracker) forget(p *state.Process, intent event.Intent, worked event.Address) {
	if h := t.histories[p]; h != nil {
		h.calls = slices.DeleteFunc(h.calls, func(e *event.CallFailed) bool {
			return e.Intent == intent && (e.Target.Peer == worked || e.Target.Peer.IP.IsValid() && worked.IP.IsValid())
		})
	}
}

// Reaped notes that a parent has taken a child's status.
func (t *Tracker) Reaped(parent *state.Process, e *event.Reap) {
	if h := t.histories[parent]; h != nil && e.Err == "" {
		for _, c := range h.children {
			if c.process.LocalPID == e.ChildPID && c.reaped.IsZero() {
				c.reaped = t.state.Now()
			}
		}
	}
}

// Exiting diagnoses p, for DiagnosisOf. It must be called while p still holds its descriptors.
func (t *Tracker) Exiting(p *state.Process) {
	h := t.historyOf(p)
	var d *Diagnosis
	if p.Ending == state.Exited && (p.Failed() || hidesChildStatus(p)) {
		d = t.diagnose(p, h)
	}
	if parent := t.histories[p.Parent]; parent != nil {
		parent.childEnded(p, d)
	}
	t.diagnosed, t.diagnosis = p, d
}

// DiagnosisOf returns why p failed, or nil. It knows from p's Exiting until the next process exits.
func (t *Tracker) DiagnosisOf(p *state.Process) *Diagnosis {
	if p != t.diagnosed {
		return nil
	}
	return t.diagnosis
}

// Ended forgets p.
func (t *Tracker) Ended(p *state.Process) { delete(t.histories, p) }

func isAlike(a, b *event.CallFailed) bool {
	return a.Intent == b.Intent && a.Err == b.Err && a.Target.File == b.Target.File && a.Target.Peer == b.Target.Peer &&
		a.Destination.File == b.Destination.File
}

func appendCapped[T any](list []T, item T, limit int) []T {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}
