package state

import (
	"cmp"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/job"
)

// maxEndedAncestors keeps a daemon that forks for ever from keeping all its ancestors in memory.
const maxEndedAncestors = 8

// addProcess enters a new process, and reports whether there was room.
func (s *State) addProcess(p *Process) bool {
	if previous := s.processes[p.ID.PID]; previous != nil {
		s.end(previous, Vanished)
	}
	if len(s.processes) >= s.limits.processes {
		s.dropEvent("processes", "new processes get no span")
		return false
	}
	p.Started, p.childless = s.now, s.now
	if parent := p.Parent; parent != nil {
		p.Agent, p.Group, p.Job = parent.Agent, parent.Group, parent.Job
		p.Siblings = parent.children
		parent.children++
		parent.forks++
		p.forksBefore = parent.forks
	} else {
		p.Group = &job.Group{Started: p.Started, PID: p.ID.PID}
	}
	s.processes[p.ID.PID] = p
	s.notify(func(o Observer) { o.ProcessStarted(p) })
	return true
}

func (s *State) fork(parent *Process, e *event.Fork) {
	if s.Find(e.Child) != nil { // a census was quicker
		return
	}
	s.confirmHoldings(parent, keepAll)
	child := &Process{
		ID: e.Child, Parent: parent, ParentPID: parent.ID.PID, LocalPID: cmp.Or(e.LocalPID, e.Child.PID), Thread: e.Thread,
		Image: parent.Image, User: parent.User, unconfirmed: true,
	}
	if !s.addProcess(child) {
		return
	}
	s.unconfirmed = append(s.unconfirmed, child)
	s.inherit(child, e.Descriptors)
}

func (s *State) exec(p *Process, e *event.Exec) {
	p.Image, p.FailedExecs, p.Libraries = s.newImage(e.Program), nil, nil
	p.execed = s.now
	if e.User.ID != "" {
		p.User = e.User
	}
	p.ExecCount++
	if len(p.Execs) < maxExecs {
		p.Execs = append(p.Execs, Exec{s.now, p.Program.Path})
	}
	if p.IsAgent() && p.Agent.name == "" {
		p.Agent.name = p.name
	}
	if !e.Descriptors.Known {
		s.releaseIf(p, event.ByExec, func(h *Holding) bool { return h.CloseOnExec })
	}
	s.setTable(p, e.Descriptors, event.ByInherit, event.ByExec)
	s.confirmHoldings(p, keepHeld)
	s.notify(func(o Observer) { o.ProcessExeced(p) })
}

func (s *State) end(p *Process, ending Ending) {
	p.Ended, p.Ending = s.now, ending
	if len(p.FailedExecs) > 0 {
		s.confirmHoldings(p, keepPlaced)
	} else {
		s.confirmHoldings(p, keepAll)
	}
	if ending != Unfinished {
		s.notify(func(o Observer) { o.ProcessExiting(p) })
		s.releaseIf(p, event.ByExit, func(*Holding) bool { return true })
	}
	for c := range p.connects {
		c.Unfinished = ending == Unfinished
		s.abandon(c)
	}
	delete(s.processes, p.ID.PID)
	if parent := p.Parent; parent != nil {
		p.Siblings += parent.forks - p.forksBefore
		parent.children--
		parent.childless = s.now
	}
	s.notify(func(o Observer) { o.ProcessEnded(p) })
	p.fds = nil
	p.trimAncestors()
}

func (p *Process) trimAncestors() {
	for range maxEndedAncestors {
		if p = p.Parent; p == nil || p.Ending == Alive {
			return
		}
	}
	for p.Parent != nil && p.Parent.Ending != Alive && !p.Parent.IsAgent() {
		p.Parent = p.Parent.Parent
	}
}
