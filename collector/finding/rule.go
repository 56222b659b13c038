package finding

import (
	"errors"
	"time"

	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// Each rule may have maxPending timers and queries for each agent, so that noise crowds out only its own kind.
// Once all rules together have maxAllPending, the quota falls to minPending.
const minPending, maxPending, maxAllPending = 64, 4096, 65_536

var errQuota = errors.New("the rule has too much pending for this agent")

// ruleRow is a rule that events drive.
type ruleRow struct {
	kind  Kind
	start func(rule) observer
}

type observer interface {
	state.Observer
	size() int
}

// rule is what every rule that events drive embeds. It ignores all changes, and has the timers and the quota.
type rule struct {
	state.NopObserver
	e       *Engine
	kind    Kind
	pending map[*state.Agent]int
}

func (e *Engine) newRule(kind Kind) rule {
	return rule{e: e, kind: kind, pending: map[*state.Agent]int{}}
}

func (r *rule) now() time.Time { return r.e.state.Now() }

// report delivers a finding, with the kind that the rule's row gives.
func (r *rule) report(found Report) {
	found.Kind = r.kind
	r.e.report(&found)
}

// markTrouble is for a finding about p that the rule skips as a repeat.
func (r *rule) markTrouble(p *state.Process) {
	if !r.e.isMuted(&Report{Subject: p, Finding: Finding{Kind: r.kind}}) {
		markTrouble(p)
	}
}

// size is how many entries the rule's own tables have. A rule that has tables overrides it.
func (*rule) size() int { return 0 }

// reserve takes a share of the quota of p's agent. It returns nil if none is left.
func (r *rule) reserve(p *state.Process) (release func()) {
	agent := p.Agent
	if taken := r.pending[agent]; taken >= maxPending || taken >= minPending && r.e.pending >= maxAllPending {
		r.capped()
		return nil
	}
	r.pending[agent]++
	r.e.pending++
	return func() {
		r.e.pending--
		r.pending[agent]--
		if r.pending[agent] == 0 {
			delete(r.pending, agent)
		}
	}
}

func (r *rule) capped() {
	r.e.state.Capped(string(r.kind), "an agent gave this rule more than it can follow, so some of its findings may be missed")
}

// after runs do once that much event time has passed, unless tracing stops first. It returns nil if the quota is spent.
func (r *rule) after(p *state.Process, wait time.Duration, do func()) *timer {
	release := r.reserve(p)
	if release == nil {
		return nil
	}
	t := &timer{due: r.now().Add(wait), do: do, release: release}
	r.e.timers.add(t)
	return t
}

// afterOrAtEnd is like after, but also runs do if tracing stops first. Use it to judge something that has already happened.
func (r *rule) afterOrAtEnd(p *state.Process, wait time.Duration, do func()) *timer {
	t := r.after(p, wait, do)
	if t != nil {
		t.final = true
	}
	return t
}

// query is inspect.Run, within the rule's quota.
func query[T any](r *rule, p *state.Process, look func(*inspect.View) T, done func(T, error)) {
	release := r.reserve(p)
	if release == nil {
		var zero T
		done(zero, errQuota)
		return
	}
	inspect.Run(r.e.runner, look, func(result T, err error) {
		release()
		done(result, err)
	})
}
