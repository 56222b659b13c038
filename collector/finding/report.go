package finding

import (
	"fmt"
	"hash/maphash"
	"time"

	"github.com/kinspan/kinspan/collector/state"
)

type repeat struct {
	next time.Time
	gap  time.Duration
}

// report delivers a finding, unless it is muted or its cause was reported too recently.
func (e *Engine) report(r *Report) {
	isMuted := e.isMuted(r)
	if !isMuted {
		markTrouble(r.Subject)
	}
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
	if !isMuted { // a muted finding is still recorded above, so that isRepeat spares its rule the work
		e.deliver(r)
	}
}

func (f *Finding) identify(seed maphash.Seed) {
	f.id = fmt.Sprintf("%016x", maphash.String(seed, string(f.Kind)+"\x00"+f.cause))
}

// markTrouble keeps p's job under --keep trouble, even if its finding is held back as a repeat.
func markTrouble(p *state.Process) {
	if p.Node != nil {
		p.Node.Job.Trouble = true
	}
}

// isRepeat reports whether a finding would be held back as a repeat, so that a rule can save its work.
// A rule that then skips the finding must call its own markTrouble.
func (e *Engine) isRepeat(kind Kind, cause string) bool {
	f := Finding{Kind: kind, cause: cause}
	f.identify(e.seed)
	earlier, seen := e.repeats.Peek(f.id)
	return seen && e.state.Now().Before(earlier.next)
}

// causeOf joins the parts that identify a cause within one agent.
func causeOf(p *state.Process, parts ...string) string {
	return fmt.Sprint(p.Agent.Process.ID, parts)
}
