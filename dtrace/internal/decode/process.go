package decode

import (
	"slices"
	"strings"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

const (
	// rforkCleanTable is RFCFDG: the child starts with no descriptors.
	rforkCleanTable = 0x1000
	// signalMask leaves out the bit that marks a core dump.
	signalMask = 0x7f
)

// lifecycle decodes what happens to a process, from its fork to the wait for it.
type lifecycle struct {
	out        *output
	pending    pendingParts
	processes  *processTable
	fds        *fdTables
	lookUpUser func(uid uint32) event.User
	// reportsDiscards is false in format 1, which doesn't say whether a status is kept for the parent.
	reportsDiscards bool
}

// launch handles the record of the collector forking the command that it is to trace.
func (l *lifecycle) launch(r *record.Record) {
	id := event.ID{PID: r.Int("child"), Start: r.Uint64("start")}
	l.processes.adopt(event.Running{ID: id, ParentPID: r.PID, Agent: id}, true)
}

// running describes the process of a found or an exec record.
func (l *lifecycle) running(r *record.Record) event.Running {
	defer l.pending.drop(r)
	parts := l.pending.of(r)
	return event.Running{
		ID: event.ID{PID: r.PID, Start: r.Uint64("start")}, ParentPID: r.Int("parent"),
		Program: parts.program(r.Text), User: l.lookUpUser(uint32(r.Int64("uid"))), Variables: parts.variables,
	}
}

// found handles the first record of a process that was running before a recording began.
func (l *lifecycle) found(r *record.Record) {
	running := l.running(r)
	if l.processes.lookUp(running.ID) == nil {
		running.Title = freebsd.Title(running.Program.Args)
		running.Program = freebsd.SplitTitle(running.Program)
		l.processes.adoptIfSelected(running, false)
	}
}

func (l *lifecycle) fork(r *record.Record) {
	id := event.ID{PID: r.Int("child"), Start: r.Uint64("start")}
	if l.processes.lookUp(id) != nil { // a scan has already adopted it
		return
	}
	parent := l.processes.of(r)
	if parent == nil {
		return
	}
	child := &process{id: id, agent: parent.agent}
	if !l.processes.track(child) {
		return
	}
	clean := r.Int64("flags")&rforkCleanTable != 0
	l.out.deliver(&event.Fork{Header: l.out.header(parent, r), Child: id, Descriptors: event.Table{Known: clean}})
	if !clean {
		l.fds.inherit(child, parent)
	}
}

func (l *lifecycle) exec(r *record.Record) {
	running := l.running(r)
	p := l.processes.lookUp(running.ID)
	if p == nil {
		p = l.processes.adoptIfSelected(running, true)
	}
	if p == nil {
		return
	}
	l.fds.closeAtExec(p, r)
	l.out.deliver(&event.Exec{Header: l.out.header(p, r), Program: running.Program, User: running.User, Variables: running.Variables})
}

func (l *lifecycle) execFailed(p *process, r *record.Record) {
	file, _ := l.pending.of(r).file(r.Uint64("jail"))
	l.out.deliver(&event.ExecFailed{Header: l.out.header(p, r), File: file, Err: errnoOf(r)})
}

func (l *lifecycle) exit(p *process, r *record.Record) {
	status := event.Status{Code: r.Int64("code") & 0xff}
	if signal := r.Int("signal") & signalMask; signal != 0 {
		status = event.Status{Signal: freebsd.SignalName(signal), OutOfMemory: p.outOfMemory}
	}
	parts := l.pending.of(r)
	status.Usage = parts.usage
	status.Waitable = status.Failed() && l.reportsDiscards && !parts.discarded
	l.processes.untrack(p.id.PID)
	l.out.deliver(&event.Exit{Header: l.out.header(p, r), Status: status})
}

func (l *lifecycle) title(p *process, r *record.Record) {
	l.out.deliver(&event.Retitled{Header: l.out.header(p, r), Title: r.Text})
}

func (l *lifecycle) signal(p *process, r *record.Record) {
	e := &event.Signal{Header: l.out.header(p, r), Name: freebsd.SignalName(r.Int("number")), SenderPID: r.Int("sender")}
	e.FromKernel = e.SenderPID == 0
	if !e.FromKernel {
		e.SenderName = r.Text
	}
	l.out.deliver(e)
}

// kernelKill notes whether the kernel's reason for killing a process is a lack of memory.
func (l *lifecycle) kernelKill(p *process, r *record.Record) {
	p.outOfMemory = slices.ContainsFunc([]string{"memory", "swap", "allocate a page"}, func(word string) bool {
		return strings.Contains(r.Text, word)
	})
}

func (l *lifecycle) wait(p *process, r *record.Record) {
	wanted := max(r.Int("wanted"), 0)
	e := &event.Reap{Header: l.out.header(p, r), ChildPID: r.Int("got"), Any: wanted == 0, Err: errnoOf(r)}
	if e.Err != "" {
		e.ChildPID = wanted
	} else if l.processes.byPID[e.ChildPID] != nil { // it was only stopped or continued
		return
	}
	l.out.deliver(e)
}
