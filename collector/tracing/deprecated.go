package tracing

import (
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/lookup"
	"github.com/kinspan/kinspan/collector/internal/membership"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/internal/agents"
)

// jobNamer is the part of Host that has been released, and that a Builder no longer calls.
type jobNamer interface {
	JobName(mark agents.Mark, file event.File, done func(name string))
	RunningJobName(mark agents.Mark, pid int, done func(name string))
}

// Hurry is Stop.
//
// Deprecated: Use Stop.
func (b *Builder) Hurry() { b.Stop() }

// New returns a Builder that observes s, and asks the host through runner.
//
// Deprecated: Use collector.Run.
func New(s *state.State, runner *inspect.Runner, options Options) *Builder {
	host := lookup.New(runner)
	b := NewBuilder(s, host, options)
	b.ownJobs = membership.New(s, host, membership.Options{OneJob: options.OneTrace, Variables: options.JobVariables})
	s.Observe(b.ownJobs)
	s.Observe(b)
	return b
}

// Found is FoundSpan, without the result.
//
// Deprecated: Use FoundSpan.
func (b *Builder) Found(r *finding.Report) { b.FoundSpan(r) }

// Identify gives a job the id or name that an event shows, if New made the Builder.
//
// Deprecated: Use collector.Run.
func (b *Builder) Identify(e event.Event) {
	if b.ownJobs != nil {
		b.ownJobs.Consider(e)
	}
}

// setNodeGroup only keeps a released field filled. Nothing here reads it.
func setNodeGroup(p *state.Process) {
	p.Node.Group = p.Group //nolint:staticcheck // the field has been released
}
