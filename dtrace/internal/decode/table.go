package decode

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/dtrace/internal/match"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// process is a traced process, for which events are delivered.
type process struct {
	id          event.ID
	agent       match.Agent
	fds         map[int]event.Descriptor
	outOfMemory bool
	// trackedAt is when it was first seen, and fdsChangedAt when a record last changed its descriptors.
	trackedAt, fdsChangedAt time.Time
}

// processTable has the followed processes, and decides which others join them.
type processTable struct {
	out      *output
	fds      *fdTables
	rules    match.Rules
	everyone bool
	byPID    map[int]*process
}

// track starts to follow a process, unless the table is full.
func (t *processTable) track(p *process) bool {
	t.untrack(p.id.PID)
	if len(t.byPID) >= maxProcesses {
		t.out.lose(1)
		return false
	}
	p.trackedAt = t.out.now()
	t.byPID[p.id.PID] = p
	return true
}

func (t *processTable) untrack(pid int) {
	if p := t.byPID[pid]; p != nil {
		t.fds.release(p)
		delete(t.byPID, pid)
	}
}

// of returns the record's process, or nil. A recording can begin in the middle of a process's life.
func (t *processTable) of(r *record.Record) *process {
	if p := t.byPID[r.PID]; p != nil {
		return p
	}
	return t.adoptIfSelected(event.Running{ID: event.ID{PID: r.PID}}, false)
}

// adoptIfSelected adopts a process if its parent is followed, or if it is an agent.
func (t *processTable) adoptIfSelected(running event.Running, fresh bool) *process {
	if parent := t.byPID[running.ParentPID]; parent != nil {
		running.Agent, running.AgentName = parent.agent.ID, parent.agent.Name
		return t.adopt(running, fresh)
	}
	i := t.rules.Index(running.ID.PID, running.Program)
	if i < 0 && !t.everyone {
		return nil
	}
	running.Agent = running.ID
	if i >= 0 {
		running.AgentName = t.rules[i].AgentName
		if t.rules[i].Kind == selector.PID { // a later process may reuse the pid
			t.rules = slices.Delete(t.rules, i, i+1)
		}
	}
	return t.adopt(running, fresh)
}

func (t *processTable) adopt(running event.Running, fresh bool) *process {
	p := t.trackRunning(&running)
	if p != nil {
		t.out.deliver(&event.Adopt{Header: event.Header{Time: t.out.now(), Process: p.id}, Running: running, Fresh: fresh})
	}
	return p
}

func (t *processTable) trackRunning(running *event.Running) *process {
	p := &process{id: running.ID, agent: match.Agent{ID: running.Agent, Name: running.AgentName}}
	if !t.track(p) {
		return nil
	}
	t.fds.replace(p, running.Descriptors)
	return p
}

// lookUp returns the followed process with that id. It drops an earlier holder of the pid, whose exit was lost.
func (t *processTable) lookUp(id event.ID) *process {
	p := t.byPID[id.PID]
	if p != nil && p.id.Start != 0 && p.id.Start != id.Start {
		t.untrack(id.PID)
		return nil
	}
	return p
}
