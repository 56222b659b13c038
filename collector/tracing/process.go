package tracing

import (
	"cmp"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// processSize is roughly how many bytes a process span takes, besides its program.
const processSize = 1100

// processSpans makes a span of each process.
type processSpans struct {
	state    *state.State
	out      *outbox
	outcomes *outcomes
	waits    *waitSpans
	options  Options
}

func (ps *processSpans) started(p *state.Process) {
	p.Node = nodeOf(p, ps.options.Parent)
	p.Node.Job.Incomplete = p.Node.Job.Incomplete || p.Recovered
	shareNumber(p)
	setNodeGroup(p)
	ps.execed(p)
}

func (ps *processSpans) execed(p *state.Process) {
	program := &p.Program
	p.Node.Resize(processSize + 2*len(program.Path) + len(program.Image) + len(program.CommandLine) + job.SizeOfList(program.Args))
}

// processEnd is what is known of a process as it ends, and forgotten soon after.
type processEnd struct {
	waits  waitSummary
	failed bool
	// command is the one that failed below a wrapper, or nil.
	command   *state.Process
	diagnosis *failure.Diagnosis
}

func (ps *processSpans) ended(p *state.Process) {
	p.Node.Job.Incomplete = p.Node.Job.Incomplete || p.Ending == state.Vanished
	s, end := ps.spanOf(p), processEnd{waits: ps.waits.summaryOf(p), diagnosis: ps.waits.explainer.DiagnosisOf(p)}
	end.failed, end.command = ps.outcomes.judge(p)
	if p.Ending == state.Exited && p.IsAgent() && ps.options.TimedOut != nil && ps.options.TimedOut() {
		end.failed = true
		if !p.Status.Failed() { // nothing else would say why the job failed
			end.waits.explanation = wait.Join(inspect.Label(p.Name(), p.ID.PID)+" timed out, and then exited 0.", firstSentence(end.waits.explanation))
		}
	}
	// A quick job ends before its file has been read, and that tells its name and what its exit code means.
	if own := p.OwnJob(); own != nil {
		own.WhenNamed(func() { ps.conclude(s, p, end) })
	} else {
		ps.conclude(s, p, end)
	}
}

// conclude says how p ended and why, and finishes its span.
func (ps *processSpans) conclude(s *span.Span, p *state.Process, end processEnd) {
	if p.Status.Failed() && !p.Failed() { // it may have been judged before its code was known to mean nothing
		end.failed = end.command != nil
		if end.diagnosis != nil && end.diagnosis.Origin == p {
			end.diagnosis = nil
		}
	}
	describeExit(s, p)
	if p.Ending == state.Exited && standsForJob(p) {
		text(s, span.JobOutcome, outcomeOf(end.failed))
	}
	finish := func() {
		ps.describeJob(s, p)
		ps.out.finish(s, p.Node, p.Ended)
	}
	explain := func(f state.Failure) {
		if end.command != nil && !p.Failed() {
			f.Explanation = end.waits.withCommand(cmp.Or(f.Explanation, failure.Ending(end.command)))
		} else {
			f.Explanation = end.waits.withFailure(f, p.Failed())
		}
		describeFailure(s, f)
		finish()
	}
	// A process that stands for a failed job gets the diagnosis even if it exits 0, as a wrapper does.
	// If the job went well, any failure below the wrapper was only a probe's, and is left out.
	showsFailure := p.Failed() || end.failed && (p.Node.IsRoot || p.OwnJob() != nil)
	switch {
	case !showsFailure:
		text(s, span.Explanation, end.waits.explanation)
		finish()
	case end.diagnosis == nil:
		explain(state.Failure{})
	default:
		end.diagnosis.Then(func(a failure.Analysis) { explain(end.diagnosis.For(p, a)) })
	}
}

func (ps *processSpans) continueOld() {
	for p := range ps.state.Processes() {
		p.Node = ps.out.continued(p.Node, func() *span.Span { return ps.soFar(p) })
		setNodeGroup(p)
	}
}

func (ps *processSpans) spanOf(p *state.Process) *span.Span {
	s := ps.out.newSpan(span.KindProcess, processName(p), p, 16)
	number(s, semconv.ProcessParentPIDKey, p.ParentPID)
	describeProgram(s, &p.Program)
	describeUser(s, p.User)
	if p.Parent != nil && !p.Adopted && !p.Recovered {
		number(s, span.SpawnThread, p.Thread)
		s.Attributes = append(s.Attributes, span.SpawnConcurrent.Int(p.Siblings))
	}
	number(s, span.ExecFailures, p.FailedExecCount)
	if failed := p.FailedExec(); failed != nil {
		text(s, span.ExecError, string(failed.Err))
		text(s, span.ExecPath, failed.File.Path)
	}
	number(s, span.InternalPipes, p.InternalPipes)
	list(s, span.Libraries, p.Libraries)
	flag(s, span.Adopted, p.Adopted)
	flag(s, span.Unfinished, p.Ending == state.Unfinished)
	if p.Ending == state.Exited {
		describeUsage(s, p.Status.Usage)
	}

	for _, exec := range p.Execs {
		if !exec.Time.Before(p.Node.Since) {
			path := semconv.ProcessExecutablePath(span.Valid(exec.Path))
			s.Events = append(s.Events, span.Event{Name: span.EventExec, Time: exec.Time, Attributes: span.Attributes{path}})
		}
	}
	s.DroppedEvents = p.ExecCount - len(p.Execs)
	return s
}

func processName(p *state.Process) string {
	switch failed := p.FailedExec(); {
	case failed != nil && p.Ending == state.Exited && p.ExecCount == 0:
		return argv.Base(failed.File.Path) + " (no exec)"
	case p.ExecCount == 0 && p.Parent != nil && p.Image == p.Parent.Image && !p.IsNamedByJob() && !p.IsAgent():
		return p.Name() + " (fork)"
	default:
		return p.Title()
	}
}

// soFar is the span of a process that still runs, or a snapshot's copy of a process that has ended.
func (ps *processSpans) soFar(p *state.Process) *span.Span {
	s := ps.spanOf(p)
	describeExit(s, p)
	ps.describeJob(s, p)
	text(s, span.Explanation, ps.waits.summaryOf(p).explanation)
	return s
}
