package finding

import (
	"fmt"
	"hash/maphash"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// Repeats of one cause are sent at gaps that double from the first to the last of these.
	firstGap = 30 * time.Second
	lastGap  = time.Hour
	// maxTracked bounds each rule's table.
	maxTracked = 4096
	// settleTime lets the events that race with a failure arrive, before it is judged.
	settleTime = 250 * time.Millisecond
	// secondLookAfter lets a full pipe drain, a new daemon let go, or a dying process finish.
	secondLookAfter = 200 * time.Millisecond
	// lossMendedIn is ample time for a census to make up for lost events.
	lossMendedIn = time.Minute
)

// Engine runs the rules against a state.
type Engine struct {
	state.Deaf
	state     *state.State
	desk      *inspect.Desk
	hangAfter time.Duration
	// firstLook is early enough for the second to be due at hangAfter. Each waits for a tick.
	firstLook time.Duration
	deliver   func(*Report)

	agenda  agenda
	seed    maphash.Seed
	repeats *simplelru.LRU[string, *repeat]
}

type repeat struct {
	next time.Time
	gap  time.Duration
}

// New starts every rule observing s.
func New(s *state.State, desk *inspect.Desk, hangAfter time.Duration, deliver func(*Report)) *Engine {
	e := &Engine{state: s, desk: desk, hangAfter: hangAfter, deliver: deliver, seed: maphash.MakeSeed(), repeats: newTable[string, *repeat]()}
	if e.firstLook = hangAfter; desk.IsLive() {
		e.firstLook = max(hangAfter-secondLookAfter, 0)
	}
	for _, rule := range []state.Observer{
		newPipeHeld(e), &pipeFullRule{rule: rule{e: e}}, &pipeBrokenRule{rule{e: e}},
		newPluginStall(e), newExecFailed(e), &startupFailedRule{rule{e: e}},
		&killedRule{rule{e: e}}, newStatusLost(e), newZombies(e),
		newBindConflict(e), newConnectMismatch(e), newFDExhausted(e),
		newACLGrowth(e), newACLMasked(e),
		e,
	} {
		s.Observe(rule)
	}
	return e
}

// rule is what every rule embeds.
type rule struct {
	state.Deaf
	e *Engine
}

func (r *rule) now() time.Time { return r.e.state.Now() }

// newTable returns a map that forgets its oldest entry when full.
func newTable[K comparable, V any]() *simplelru.LRU[K, V] {
	table, _ := simplelru.NewLRU[K, V](maxTracked, nil) // fails only for a size below 1
	return table
}

// Ticked implements state.Observer.
func (e *Engine) Ticked() { e.agenda.run(e.state.Now()) }

// Conclude judges the failures that were still settling when tracing stopped.
func (e *Engine) Conclude() { e.agenda.conclude() }

// after runs do once that much event time has passed. If tracing stops first, it never does.
func (e *Engine) after(wait time.Duration, do func()) {
	e.agenda.add(task{due: e.state.Now().Add(wait), do: do})
}

// soon is after for a verdict on something that is over, which is also reached if tracing stops.
func (e *Engine) soon(wait time.Duration, do func()) {
	e.agenda.add(task{due: e.state.Now().Add(wait), do: do, final: true})
}

// ifItLasts runs report if a second look agrees with the first. A look is not atomic, and
// may catch a process that is between two waits, or halfway through its exit.
func (e *Engine) ifItLasts(holds func(*inspect.Sight) bool, report func(), about ...event.Object) {
	e.after(secondLookAfter, func() {
		e.desk.Ask(func(sight *inspect.Sight) func() {
			if holds(sight) {
				return report
			}
			return nil
		}, about...)
	})
}

func (f *Finding) identify(seed maphash.Seed) {
	f.id = fmt.Sprintf("%016x", maphash.String(seed, string(f.Kind)+"\x00"+f.cause))
}

// report delivers a finding, unless its cause was reported too recently.
func (e *Engine) report(r Report) {
	r.identify(e.seed)
	now := e.state.Now()
	earlier, seen := e.repeats.Get(r.id)
	switch {
	case !seen:
		e.repeats.Add(r.id, &repeat{now.Add(firstGap), firstGap})
	case now.Before(earlier.next):
		return
	default:
		earlier.gap = min(2*earlier.gap, lastGap)
		earlier.next = now.Add(earlier.gap)
	}
	e.deliver(&r)
}

// isQuiet reports whether a finding would be held back as a repeat, so that a rule can save its work.
func (e *Engine) isQuiet(kind Kind, cause string) bool {
	f := Finding{Kind: kind, cause: cause}
	f.identify(e.seed)
	earlier, seen := e.repeats.Peek(f.id)
	return seen && e.state.Now().Before(earlier.next)
}

// lookAgain is the gap before the next look at something that has been suspect for so long.
func (e *Engine) lookAgain(suspectFor time.Duration) time.Duration {
	return min(max(suspectFor/8, 500*time.Millisecond), firstGap)
}

// causeOf joins the parts that identify a cause within one agent.
func causeOf(p *state.Process, parts ...string) string {
	return fmt.Sprint(p.Agent.Process.ID, parts)
}
