package state

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/redact"
)

// These bound the lists that one process keeps. Further execs are only counted.
const (
	maxExecs       = 64
	maxFailedExecs = 64
	maxLibraries   = 32
)

// Ending is how a process left the state.
type Ending uint8

// The endings. Only Exited comes with a status.
const (
	Alive Ending = iota
	Exited
	// Vanished means that the process's exit was lost.
	Vanished
	// Unfinished means that tracing stopped first.
	Unfinished
)

// Process is one traced process. It stays readable after it has ended.
type Process struct {
	ID    event.ID
	Agent *Agent
	// Parent is fixed at fork, and nil for the process that was selected.
	// Beyond a few ended ancestors, further ended ones are skipped.
	Parent    *Process
	ParentPID int
	// LocalPID is the process's pid as its parent knows it.
	LocalPID int
	// Thread is the parent's thread that started this process, or 0.
	Thread int
	// Siblings counts the parent's other children that were alive at the same time as this process.
	Siblings int
	// Adopted is set if the process ran before tracing began, and Recovered if its fork was lost.
	Adopted, Recovered bool

	Started, Ended time.Time
	Ending         Ending
	Status         event.Status

	// Image is the parent's until the first exec.
	*Image
	User  event.User
	Execs []Exec
	// ExecCount and FailedExecCount count every exec, including those that the lists omit.
	ExecCount, FailedExecCount int
	// FailedExecs are the failures since the last successful exec.
	FailedExecs []*event.ExecFailed
	Libraries   []string
	// InternalPipes counts the pipes that the process made and never shared.
	InternalPipes int

	// Group is the job that the process is in. Package membership sets it, and without that an agent's tree is one job.
	Group *job.Group
	// Job is the agent's own id and name for the innermost job that this process belongs to.
	// Package membership sets it from a mark on the process or on an ancestor. It is nil if there was none.
	Job *job.Identity
	// Node is the place of the process's span among the traces. Package tracing sets it.
	Node *job.Node

	signals   map[string]Signal
	children  int // alive
	forks     int
	childless time.Time
	// forksBefore is how many children the parent had started, up to and including this process.
	forksBefore int
	fds         map[int]*Holding
	fdsChanged  time.Time
	execed      time.Time
	unconfirmed bool
	tentative   []*Holding
	connects    map[*Connect]struct{}
}

// Exec is one successful exec.
type Exec struct {
	Time time.Time
	Path string
}

// Signal is a signal that a process was sent.
type Signal struct {
	*event.Signal
	// Sender is nil unless the sending process is traced.
	Sender *Process
}

// Name is the program alone, such as "nomad".
func (p *Process) Name() string { return p.called(p.name) }

// Title is the program and its role, such as "nomad logmon".
func (p *Process) Title() string { return p.called(p.title) }

// JobName is the name of the job that p stands for, or "".
func (p *Process) JobName() string {
	if own := p.OwnJob(); own != nil {
		return own.Name
	}
	return ""
}

// OwnJob is the job that begins with p, or nil.
func (p *Process) OwnJob() *job.Identity {
	if p.Job != nil && p.Job.PID == p.ID.PID {
		return p.Job
	}
	if p.LeadsGroup() {
		return p.Group.Identity
	}
	return nil
}

// Failed reports whether p's status tells of a failure. The code that its job always exits with does not.
func (p *Process) Failed() bool {
	own := p.OwnJob()
	if own == nil || own.IsThread || p.Status.Signal != "" {
		return p.Status.Failed()
	}
	isFixed := own.FixedExit != 0 && p.Status.Code == own.FixedExit
	return p.Status.Failed() && !isFixed
}

// LeadsGroup reports whether p is the first process of its Group.
func (p *Process) LeadsGroup() bool { return p.Group != nil && p.Group.PID == p.ID.PID }

// IsNamedByJob is true of a fork that has been marked as a job, and so has no better name.
func (p *Process) IsNamedByJob() bool {
	return p.ExecCount == 0 && p.Parent != nil && p.name == p.Parent.name && p.JobName() != ""
}

// Children counts p's living children, and says since when there have been none.
func (p *Process) Children() (alive int, noneSince time.Time) { return p.children, p.childless }

func (p *Process) called(name string) string {
	if p.IsNamedByJob() {
		return p.JobName()
	}
	if name != "" {
		return name
	}
	if failed := p.FailedExec(); failed != nil {
		return redact.Name(event.Program{Path: failed.File.Path})
	}
	return "pid " + strconv.Itoa(p.ID.PID)
}

// IsAgent reports whether p is the process that starts its tree's jobs.
func (p *Process) IsAgent() bool { return p.Agent.Process == p }

// DescendsFrom reports whether p is other, or below it.
func (p *Process) DescendsFrom(other *Process) bool {
	for ; p != nil && !p.Started.Before(other.Started); p = p.Parent {
		if p == other {
			return true
		}
	}
	return false
}

// FailedExec is the most telling of FailedExecs, or nil.
// In a search of PATH, a file that is there and won't run says more than the files that are absent.
func (p *Process) FailedExec() *event.ExecFailed {
	if len(p.FailedExecs) == 0 {
		return nil
	}
	if i := slices.IndexFunc(p.FailedExecs, func(e *event.ExecFailed) bool { return e.Err != "ENOENT" && e.Err != "ENOTDIR" }); i >= 0 {
		return p.FailedExecs[i]
	}
	return p.FailedExecs[len(p.FailedExecs)-1]
}

// FatalSignal is the signal that ended the process, if its sending was seen.
// Of the kernel's own signals, Linux shows only SIGHUP, SIGINT, SIGQUIT and SIGKILL.
func (p *Process) FatalSignal() (Signal, bool) { return p.Received(p.Status.Signal) }

// Received returns the latest sending of the named signal.
func (p *Process) Received(name string) (Signal, bool) {
	signal, ok := p.signals[name]
	return signal, ok
}

func (p *Process) signalled(e *event.Signal, sender *Process) {
	// A handler that cleans up and raises the signal again is not the signal's origin.
	if _, seen := p.signals[e.Name]; seen && sender == p {
		return
	}
	if p.signals == nil {
		p.signals = map[string]Signal{}
	}
	p.signals[e.Name] = Signal{e, sender}
}

func (p *Process) execFailed(e *event.ExecFailed) {
	p.FailedExecCount++
	if len(p.FailedExecs) == maxFailedExecs {
		p.FailedExecs = append(p.FailedExecs[:0], p.FailedExec())
	}
	p.FailedExecs = append(p.FailedExecs, e)
}

func (p *Process) load(library string) {
	if len(p.Libraries) < maxLibraries && !slices.Contains(p.Libraries, library) {
		p.Libraries = append(p.Libraries, library)
	}
}

// ByBirth orders processes from the oldest.
func ByBirth(a, b *Process) int {
	return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID.Start, b.ID.Start), cmp.Compare(a.ID.PID, b.ID.PID))
}
