// Package role works out which process of a selected tree is its agent: the one that starts jobs.
//
// That is the selected one, unless it hands the work to a fork of itself. It may then leave, as a
// daemon's parent does, or stay to wait for the fork and restart it. But a job may be just such a
// fork too, so the role moves only on evidence.
package role

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// A supervisor forks its worker within forksWithin of its own start, and a daemon's parent leaves within the same time of its fork.
	forksWithin = 2 * time.Second
	// A job gets on with its commands. A worker first waits for work, for idlesFor or more.
	idlesFor = time.Second
	// lookAfter spares short jobs a look.
	lookAfter = idlesFor / 2
	// maxWorkers is the most workers that a pool is taken to have.
	maxWorkers = 64
)

// Tracker is a state.Observer that moves the agent's role between processes.
// It must hear of each change before the observers that depend on which process is the agent.
type Tracker struct {
	state.NopObserver
	state  *state.State
	runner *inspect.Runner
	trees  map[*state.Agent]*tree
}

type tree struct {
	// isConfirmed is set once the agent is known to start jobs.
	// restarts is set if the agent is a supervisor whose worker has ended.
	isConfirmed, restarts bool
	// unseen are the agent's latest children, until they have been looked at.
	unseen []*state.Process
	// waitedFor are forks that the agent was seen to do nothing but wait for.
	waitedFor []*state.Process
}

// New returns a Tracker for s. The caller registers it, and its AgentEnds, as observers.
func New(s *state.State, runner *inspect.Runner) *Tracker {
	return &Tracker{state: s, runner: runner, trees: map[*state.Agent]*tree{}}
}

// ProcessStarted implements state.Observer.
func (t *Tracker) ProcessStarted(p *state.Process) {
	if p.Parent == nil {
		t.trees[p.Agent] = new(tree)
		return
	}
	switch tr := t.trees[p.Agent]; {
	case tr == nil:
	case p.Parent.IsAgent():
		if len(tr.unseen) < maxWorkers && (p.Adopted || tr.restarts || p.Started.Sub(p.Parent.Started) <= forksWithin) {
			tr.unseen = append(tr.unseen, p)
		}
	case !p.Adopted && slices.Contains(tr.waitedFor, p.Parent) && isPlainFork(p.Parent):
		alive, noneSince := p.Parent.Children()
		if alive > 1 || p.Started.Sub(noneSince) < idlesFor {
			return
		}
		if !isOnlyChild(p.Parent) || !t.promote(p.Parent) {
			t.state.AddWorker(p.Parent) // one of a pool, whose parent stays the agent
		}
	}
}

// isPlainFork reports whether p is a fork of its agent, or of such a fork, and has not been marked as a job.
func isPlainFork(p *state.Process) bool {
	switch {
	case p == nil || p.Ending != state.Alive || p.IsAgent():
		return false
	case p.Job != nil && p.Job.ID != "":
		return false
	case argv.IsShell(p.Program.Image): // a shell forks for each pair of parentheses
		return false
	case !p.Agent.Process.Group.IsAgent: // the agent is itself one job
		return false
	}
	for ; !p.IsAgent(); p = p.Parent {
		if p.Parent == nil || p.ExecCount > 0 || p.Program.Image != p.Parent.Program.Image {
			return false
		}
	}
	return true
}

// isOnlyChild reports whether a plain fork is its agent's only running child.
func isOnlyChild(p *state.Process) bool {
	for ; !p.IsAgent(); p = p.Parent {
		if alive, _ := p.Parent.Children(); alive > 1 {
			return false
		}
	}
	return true
}

// promote reports whether p could be made the agent.
func (t *Tracker) promote(p *state.Process) bool {
	tr := t.trees[p.Agent]
	if tr == nil || tr.isConfirmed || !isPlainFork(p) {
		return false
	}
	*tr = tree{isConfirmed: true}
	t.state.Promote(p)
	return true
}

// ProcessExiting hands the role on, if a daemon's parent is leaving.
func (t *Tracker) ProcessExiting(p *state.Process) {
	if p.Agent.Supervisor == p && !p.Status.Failed() {
		p.Agent.Supervisor = nil // it only waited until its daemon was ready
	}
	if !p.IsAgent() || p.Status.Failed() || t.trees[p.Agent] == nil {
		return
	}
	successor := t.successorOf(p)
	if successor == nil {
		return
	}
	wasJustForked := !successor.Adopted && p.Ended.Sub(successor.Started) <= forksWithin
	if wasJustForked || slices.Contains(t.trees[p.Agent].waitedFor, successor) {
		*t.trees[p.Agent] = tree{}
		t.state.Promote(successor)
	}
}

// successorOf returns the fork that all of p's living descendants are, or descend from.
func (t *Tracker) successorOf(p *state.Process) *state.Process {
	if alive, noneSince := p.Children(); alive == 0 && noneSince.Equal(p.Started) { // p never had children
		return nil
	}
	var below []*state.Process
	for other := range t.state.Processes() {
		if other.Agent == p.Agent && other != p && other.DescendsFrom(p) {
			below = append(below, other)
		}
	}
	if len(below) == 0 {
		return nil
	}
	successor := slices.MinFunc(below, state.ByBirth)
	if !isPlainFork(successor) || slices.ContainsFunc(below, func(other *state.Process) bool { return !other.DescendsFrom(successor) }) {
		return nil
	}
	return successor
}

// ended gives the role back to a supervisor, or forgets the tree. It runs once every other observer has seen the agent end.
func (t *Tracker) ended(a *state.Agent) {
	if above := a.Supervisor; above != nil && above.Ending == state.Alive && a.Process.Ending != state.Unfinished {
		*t.trees[a] = tree{restarts: true}
		t.state.Promote(above)
	} else {
		delete(t.trees, a)
	}
}

// AgentEnds returns the observer that hands the role back to a supervisor when the agent ends.
func (t *Tracker) AgentEnds() state.Observer { return agentEnds{tracker: t} }

type agentEnds struct {
	state.NopObserver
	tracker *Tracker
}

func (o agentEnds) ProcessEnded(p *state.Process) {
	if p.IsAgent() && o.tracker.trees[p.Agent] != nil {
		o.tracker.ended(p.Agent)
	}
}

// Ticked implements state.Observer.
func (t *Tracker) Ticked() {
	for _, tr := range t.trees {
		tr.unseen = slices.DeleteFunc(tr.unseen, func(p *state.Process) bool {
			isDue := p.Adopted || t.state.Now().Sub(p.Started) >= lookAfter
			if isDue && isPlainFork(p) && t.runner.IsLive() && !t.runner.IsIntrusive() {
				t.examine(tr, p)
			}
			return isDue || p.Ending != state.Alive
		})
	}
}
