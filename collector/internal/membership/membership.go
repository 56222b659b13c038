// Package membership decides which job each process is in. It sets Process.Group from who started
// the process, and Process.Job from the marks that agents put on their jobs. Spans and rules only read them.
package membership

import (
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/internal/agents"
)

// Options say what counts as a job.
type Options struct {
	// OneJob makes one job of each agent's whole tree.
	OneJob bool
	// Variables are further variables whose value is a job's id.
	Variables []string
}

// Host reads a job's file. Each done is called once, on the state's goroutine.
type Host interface {
	JobDetails(mark agents.Mark, file event.File, done func(agents.Details))
	RunningJobDetails(mark agents.Mark, pid int, done func(agents.Details))
}

// Tracker is a state.Observer. It must hear of each change before those that ask which job a process is in.
type Tracker struct {
	state.NopObserver
	state   *state.State
	host    Host
	options Options
	// threads has the job of each thread that runs one.
	threads *simplelru.LRU[thread, *job.Identity]
	// unnamed has, by a job's id, the identities that wait for its name to be read.
	unnamed map[string][]*job.Identity
}

var _ state.RoleObserver = (*Tracker)(nil)

// New returns a Tracker for s. The caller registers it as an observer, and passes each event to Consider.
func New(s *state.State, host Host, options Options) *Tracker {
	threads, _ := simplelru.NewLRU[thread, *job.Identity](maxJobThreads, nil) // fails only for a size below 1
	return &Tracker{state: s, host: host, options: options, threads: threads, unnamed: map[string][]*job.Identity{}}
}

// IsLongLived reports whether p is an agent or lives like one, so that each thing it starts is a job of its own.
func IsLongLived(p *state.Process, at time.Time) bool {
	if !p.Agent.Process.Group.IsAgent { // its whole tree is one job
		return false
	}
	return p.Group.IsAgent || p.Adopted || at.Sub(p.Started) >= job.LongestSpan
}

// ProcessStarted implements state.Observer.
func (t *Tracker) ProcessStarted(p *state.Process) {
	t.group(p)
	t.inheritFromThread(p)
}

// ProcessExeced implements state.Observer.
func (t *Tracker) ProcessExeced(p *state.Process) {
	if p.IsAgent() { // an agent that was caught as it started is named only now
		p.Group.IsAgent = !t.isOneJob(p.Agent)
	}
}

// StartsJobs makes a job of each child of a process that has turned out to start jobs.
func (t *Tracker) StartsJobs(starter *state.Process) {
	if starter.Group.IsAgent { // a supervisor, which has lost its worker
		return
	}
	starter.Group = &job.Group{Started: starter.Started, PID: starter.ID.PID, IsAgent: true}
	var below []*state.Process
	for p := range t.state.Processes() {
		if !p.LeadsGroup() && p.DescendsFrom(starter) {
			below = append(below, p)
		}
	}
	slices.SortFunc(below, state.ByBirth)
	for _, p := range below {
		t.group(p)
		// The new group keeps the identity that marked the old group.
		if g := p.Group; g.Identity == nil && p.Job != nil && p.Job != p.Parent.Job {
			p.Job.PID, g.Identity = g.PID, p.Job
		}
	}
}

func (t *Tracker) group(p *state.Process) {
	if !beginsJob(p) {
		p.Group = p.Parent.Group
		return
	}
	p.Group = &job.Group{Number: job.NewNumber(), Started: p.Started, PID: p.ID.PID, IsAgent: p.IsAgent() && !t.isOneJob(p.Agent)}
}

func beginsJob(p *state.Process) bool {
	return p.Parent == nil || p.Parent.Group.IsAgent || !p.Adopted && IsLongLived(p.Parent, p.Started)
}

// isOneJob reports whether all of an agent's tree is one job, as that of a command such as terraform is.
func (t *Tracker) isOneJob(a *state.Agent) bool {
	isCommand := func(name string) bool { return agents.IsCommand(argv.TrimExe(name)) }
	return t.options.OneJob || isCommand(a.Name()) || a.Process.ExecCount > 0 && isCommand(a.Process.Name())
}
