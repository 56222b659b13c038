package tracing

import (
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
	if p.Parent == nil { // its spans have one number, even if it turns out to be a job and no agent
		p.Node.Job.Number = p.Group.Number
	}
	setNodeGroup(p)
	ps.execed(p)
}

func (ps *processSpans) execed(p *state.Process) {
	program := &p.Program
	p.Node.Resize(processSize + 2*len(program.Path) + len(program.Image) + len(program.CommandLine) + job.SizeOfList(program.Args))
}

func (ps *processSpans) ended(p *state.Process) {
	p.Node.Job.Incomplete = p.Node.Job.Incomplete || p.Ending == state.Vanished
	s, waits, failed := ps.spanOf(p), ps.waits.summaryOf(p), ps.outcomes.judge(p)
	if p.Ending == state.Exited && p.IsAgent() && ps.options.TimedOut != nil && ps.options.TimedOut() {
		failed = true
		if !p.Status.Failed() { // nothing else would say why the job failed
			waits.explanation = wait.Join(inspect.Label(p.Name(), p.ID.PID)+" timed out, and then exited 0.", firstSentence(waits.explanation))
		}
	}
	if p.Ending == state.Exited && standsForJob(p) {
		text(s, span.JobOutcome, outcomeOf(failed))
	}
	// A process that stands for a failed job gets the diagnosis even if it exits 0, as a wrapper does.
	// If the job went well, any failure below the wrapper was only a probe's, and is left out.
	showsFailure := p.Status.Failed() || failed && (p.Node.IsRoot || p.OwnJob() != nil)
	diagnosis := ps.waits.explainer.DiagnosisOf(p)
	if diagnosis == nil || !showsFailure {
		text(s, span.Explanation, waits.explanation)
		ps.finishOnceNamed(s, p)
		return
	}
	diagnosis.Then(func(a failure.Analysis) {
		f := diagnosis.For(p, a)
		f.Explanation = waits.withFailure(f, p.Status.Failed())
		describeFailure(s, f)
		ps.finishOnceNamed(s, p)
	})
}

// finishOnceNamed waits for the job's name, since a quick job ends before its file has been read.
func (ps *processSpans) finishOnceNamed(s *span.Span, p *state.Process) {
	finish := func() {
		ps.describeJob(s, p)
		ps.out.finish(s, p.Node, p.Ended)
	}
	if own := p.OwnJob(); own != nil {
		own.WhenNamed(finish)
	} else {
		finish()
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
		describeExit(s, p)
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
	ps.describeJob(s, p)
	text(s, span.Explanation, ps.waits.summaryOf(p).explanation)
	return s
}
