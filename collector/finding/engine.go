package finding

import (
	"cmp"
	"hash/maphash"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// Repeats of one cause are sent at gaps that double from firstGap up to lastGap.
	firstGap = 30 * time.Second
	lastGap  = time.Hour
	// maxTracked bounds the lists that a rule keeps about one thing.
	maxTracked = 4096
	// raceWindow lets the events that race with a failure arrive, before the failure is judged.
	raceWindow = 250 * time.Millisecond
	// secondLookAfter lets a full pipe drain, a new daemon let go, or a dying process finish.
	secondLookAfter = 200 * time.Millisecond
	// lossRecoveryTime is ample time for a census to make up for lost events.
	lossRecoveryTime = time.Minute
)

// DefaultStallAfter is the StallAfter that applies if none is given.
const DefaultStallAfter = 2 * time.Minute

// Options configure an Engine.
type Options struct {
	// HangAfter is how long something must be stuck to be a finding, and StallAfter how long a job may go without progress.
	HangAfter, StallAfter time.Duration
	// Found gets each finding, and Waited, if set, each wait that has ended.
	Found  func(*Report)
	Waited func(*Wait)
	// Muted findings are not passed to Found.
	Muted []Mute
}

// Engine runs the rules against a state.
type Engine struct {
	state.Deaf //nolint:staticcheck // the field's name has been released

	state                 *state.State
	runner                *inspect.Runner
	hangAfter, stallAfter time.Duration
	// firstLook is early enough for the second look to be due at hangAfter.
	firstLook time.Duration
	deliver   func(*Report)
	waited    func(*Wait)
	muted     []Mute

	monitor  *monitor
	failures *failureObserver

	trackers   map[Kind]tracker
	rules      map[Kind]observer
	cacheSizes []func() int
	timers     timers
	// pending counts the timers and queries of all rules.
	pending int
	seed    maphash.Seed
	repeats *simplelru.LRU[string, *repeat]
}

// NewEngine returns an Engine with every rule. The caller registers its Observers with s.
func NewEngine(s *state.State, runner *inspect.Runner, options Options) *Engine {
	e := &Engine{
		state: s, runner: runner, deliver: options.Found, waited: options.Waited, muted: options.Muted,
		hangAfter: options.HangAfter, firstLook: options.HangAfter, stallAfter: cmp.Or(options.StallAfter, DefaultStallAfter),
		seed: maphash.MakeSeed(), repeats: newLRU[string, *repeat](maxCached),
		trackers: map[Kind]tracker{}, rules: map[Kind]observer{},
	}
	if runner.IsLive() {
		e.firstLook = max(e.hangAfter-secondLookAfter, 0)
	}
	e.monitor, e.failures = newMonitor(e), newFailureObserver(e.newRule(diagnoses))
	for _, row := range hangRules {
		if row.track != nil {
			e.trackers[row.kind] = row.track(e.newRule(row.kind))
		}
	}
	for _, row := range failureRules {
		e.rules[row.kind] = row.start(e.newRule(row.kind))
	}
	return e
}

// Observers returns the engine's parts, in the order in which they must hear of each change.
func (e *Engine) Observers() []state.Observer {
	var observers []state.Observer
	for _, row := range hangRules {
		if row.track != nil {
			observers = append(observers, e.trackers[row.kind])
		}
	}
	observers = append(observers, e.failures) // records the history that the rules below read
	for _, row := range failureRules {
		observers = append(observers, e.rules[row.kind])
	}
	return append(observers,
		e.monitor, // starts the looks that the parts above asked for in this tick
		e,         // runs the timers that are due
	)
}

// observe registers the engine with its state, for a caller that has no observers to put after it.
func (e *Engine) observe() *Engine {
	for _, o := range e.Observers() {
		e.state.Observe(o)
	}
	return e
}

// Ticked implements state.Observer.
func (e *Engine) Ticked() { e.timers.run(e.state.Now()) }

// Conclude runs the timers of afterOrAtEnd at once, since tracing has stopped and no more events will come.
func (e *Engine) Conclude() { e.timers.flush() }

// Sizes returns how many entries the rules' tables have. A cache never shrinks.
func (e *Engine) Sizes() map[string]int {
	sizes := map[string]int{"rule_pending": e.pending, "rule_cache": e.repeats.Len(), "watched_jobs": len(e.monitor.jobs)}
	for _, t := range e.trackers {
		sizes["rule_entries"] += t.size()
	}
	for _, r := range e.rules {
		sizes["rule_entries"] += r.size()
	}
	for _, size := range e.cacheSizes {
		sizes["rule_cache"] += size()
	}
	return sizes
}

// nextLookIn is the gap before the next look at something that has been suspect for the given time.
func (e *Engine) nextLookIn(suspectFor time.Duration) time.Duration {
	return min(max(suspectFor/8, 500*time.Millisecond), firstGap)
}
