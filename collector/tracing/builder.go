// Package tracing turns changes of state into spans.
//
// Builder passes each change to the part that makes that kind of span, such as processSpans
// or pipeSpans. They share an outbox, which holds what has ended. Nothing here asks the OS: that is left to a Host.
//
// Apart from Options, which collector.Options has, the package is kinspan's own,
// and stays importable only for compatibility.
package tracing

import (
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/internal/lookup"
	"github.com/kinspan/kinspan/collector/internal/membership"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// Options shape the traces.
type Options struct {
	// OneTrace puts an agent's whole tree in one trace, in place of one for each job.
	OneTrace bool
	// Parent is the span that OneTrace goes under, if it is not zero.
	Parent span.Ref
	// Resource describes the host. Without a service.name, each agent's name is used.
	Resource span.Attributes
	// NameContainer, if set, completes the resource of an agent in a container.
	NameContainer ContainerNamer
	// JobVariables are further variables whose value is a job's id.
	JobVariables []string
	// Record, if set, gets every span that Take would return if all jobs were kept.
	Record func([]*span.Span)
	// TimedOut, if set, is asked as the command of OneTrace exits. If it says so, the job has failed whatever its status.
	TimedOut func() bool
}

// Host supplies what spans need and events don't tell. Each done callback is called once, on the state's goroutine.
// Package lookup implements it, and describes the methods.
type Host interface {
	jobNamer
	IsLive() bool
	Processes(isTraced map[int]bool, names map[int]string, done func(lookup.Processes))
}

// Builder is a state.Observer that makes a span of each thing that ends.
// It passes each change on to its parts, which have a file each, and at each tick starts their periodic work.
type Builder struct {
	state.Deaf //nolint:staticcheck // the field's name has been released

	state  *state.State
	host   Host
	record func([]*span.Span)
	swept  time.Time

	// ownJobs is set only by New.
	ownJobs *membership.Tracker

	out *outbox
	// troubleFilter is nil unless only trouble is kept.
	troubleFilter *troubleFilter

	activities *activitySpans
	waits      *waitSpans
	processes  *processSpans
	pipes      *pipeSpans
	listeners  *listenerSpans
	connects   *connectSpans
	acls       *aclSpans
	findings   *findingSpans
	snapshots  *snapshots
	previews   *previews
}

var _ state.RoleObserver = (*Builder)(nil)

// NewBuilder returns a Builder for s. The caller registers it as an observer.
func NewBuilder(s *state.State, host Host, options Options) *Builder {
	out := &outbox{state: s, resources: newResources(options)}
	b := &Builder{state: s, host: host, record: options.Record, out: out}
	b.activities = &activitySpans{state: s, out: out, open: map[*state.Process]*activity{}}
	b.waits = &waitSpans{out: out, explainer: noExplainer{}}
	b.processes = &processSpans{
		state: s, out: out, waits: b.waits, options: options,
		outcomes: &outcomes{wrappers: map[*state.Process]commandFailure{}},
	}
	b.pipes = &pipeSpans{state: s, out: out, activities: b.activities}
	b.listeners = &listenerSpans{state: s, out: out}
	b.connects = &connectSpans{out: out, activities: b.activities, runs: map[connectKey]*connectRun{}}
	b.acls = &aclSpans{state: s, out: out, activities: b.activities}
	b.findings = &findingSpans{state: s, out: out}
	b.snapshots = &snapshots{
		state: s, host: host, out: out,
		processes: b.processes, pipes: b.pipes, listeners: b.listeners, waits: b.waits, findings: b.findings,
	}
	b.previews = &previews{state: s, processes: b.processes}
	return b
}

// ExplainWith has process spans and snapshots say what each process waited for, and why it failed.
func (b *Builder) ExplainWith(e Explainer) { b.waits.explainer = e }

// KeepOnlyTrouble leaves out each job that succeeds, takes under 30 s or is a service, and has no finding within linger of its end.
func (b *Builder) KeepOnlyTrouble(linger time.Duration) {
	b.troubleFilter = &troubleFilter{linger: linger, jobs: map[*job.Job]*heldJob{}}
}

// ProcessStarted implements state.Observer.
func (b *Builder) ProcessStarted(p *state.Process) { b.processes.started(p) }

// ProcessExeced implements state.Observer.
func (b *Builder) ProcessExeced(p *state.Process) { b.processes.execed(p) }

// ProcessEnded implements state.Observer.
func (b *Builder) ProcessEnded(p *state.Process) {
	b.connects.flushOf(p)
	b.activities.end(p)
	b.processes.ended(p)
}

// StartsJobs implements state.RoleObserver.
func (b *Builder) StartsJobs(starter *state.Process) { detachChildren(b.state, starter) }

// PipeClosed implements state.Observer.
func (b *Builder) PipeClosed(pipe *state.Pipe) { b.pipes.closed(pipe) }

// ListenerOpened implements state.Observer.
func (b *Builder) ListenerOpened(l *state.Listener) { b.listeners.opened(l) }

// ListenerClosed implements state.Observer.
func (b *Builder) ListenerClosed(l *state.Listener) { b.listeners.closed(l) }

// ListenFailed implements state.Observer.
func (b *Builder) ListenFailed(p *state.Process, e *event.ListenFailed) { b.listeners.failed(p, e) }

// ConnectEnded implements state.Observer.
func (b *Builder) ConnectEnded(c *state.Connect) { b.connects.ended(c) }

// ACLWritten implements state.Observer.
func (b *Builder) ACLWritten(c *state.ACLChange) { b.acls.written(c) }

// Ticked implements state.Observer.
func (b *Builder) Ticked() {
	now := b.state.Now()
	b.connects.flushOver(now)
	if now.Sub(b.swept) < sweepEvery {
		return
	}
	b.swept = now
	if b.troubleFilter != nil {
		markLongJobs(b.state, b.IsService)
	}
	b.pipes.continueOld()
	b.listeners.continueOld()
	b.processes.continueOld()
	b.activities.endOld()
	if b.host.IsLive() { // a recording's jobs end before anyone could wait for them
		b.snapshots.ofLongJobs(func(p *state.Process) bool { return b.troubleFilter != nil && b.IsService(p) })
	}
}

// Waited makes a wait's span.
func (b *Builder) Waited(w *finding.Wait) { b.waits.ended(w) }

// FoundSpan makes and returns a finding's span. For a hang, it also takes a snapshot that holds a copy of it.
func (b *Builder) FoundSpan(r *finding.Report) *span.Span {
	s := b.findings.found(r)
	if r.Hang != nil {
		b.snapshots.ofHang(r, s)
	}
	return s
}

// Take returns the spans that have ended since the last call, moved onto the wall clock.
// It holds back the spans whose container is still being named.
func (b *Builder) Take(wallOffset time.Duration) []*span.Span {
	return b.out.take(wallOffset, b.record, b.troubleFilter)
}

// Running returns, for each job whose first process lives, the unfinished spans of its oldest processes, starting
// with the first process's span. A job gets the same slice until its preview is renewed.
func (b *Builder) Running(wallOffset time.Duration) [][]*span.Span {
	return b.previews.running(wallOffset)
}

// IsService reports whether a job is meant to run for ever. p is its oldest living process.
func (b *Builder) IsService(p *state.Process) bool { return isService(p, b.waits.explainer) }

// LeftOut counts what KeepOnlyTrouble has left out, and the spans that it holds until their job is judged.
func (b *Builder) LeftOut() (jobs, spans uint64, held int) {
	if b.troubleFilter == nil {
		return 0, 0, 0
	}
	return b.troubleFilter.leftJobs, b.troubleFilter.leftSpans, b.troubleFilter.held
}

// Stop has the next Take hold nothing back, since no more events will come.
func (b *Builder) Stop() {
	b.out.stopped = true
	if b.troubleFilter != nil {
		b.troubleFilter.linger = 0
	}
}
