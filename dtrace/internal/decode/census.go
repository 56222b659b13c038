package decode

import (
	"maps"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/match"
)

// newTableGrace is how long a census leaves a new process's descriptors alone, since the collector does too.
const newTableGrace = 2 * time.Second

func (t *processTable) adoptScanned(running event.Running) {
	running.Descriptors = t.fds.merge(running.Descriptors, nil)
	t.adopt(running, false)
}

func (t *processTable) agents() map[event.ID]match.Agent {
	traced := make(map[event.ID]match.Agent, len(t.byPID))
	for _, p := range t.byPID {
		traced[p.id] = p.agent
	}
	return traced
}

func (t *processTable) reconcile(since time.Time, scanned []event.Running) {
	alive := make(map[event.ID]bool, len(scanned))
	for i := range scanned {
		running := &scanned[i]
		alive[running.ID] = true
		p := t.byPID[running.ID.PID]
		switch {
		case p == nil || p.id.Start < running.ID.Start: // the records missed its fork
			running.Descriptors = t.fds.merge(running.Descriptors, nil)
			t.trackRunning(running)
		case p.id != running.ID: // a newer process has taken the pid
			running.Descriptors = nil
		case p.fdsChangedAt.Before(since) && p.trackedAt.Add(newTableGrace).Before(t.out.now()):
			running.Descriptors = t.fds.merge(running.Descriptors, p.fds)
			t.fds.replace(p, running.Descriptors)
		default: // the records are newer than the scan
			running.Descriptors = slices.Collect(maps.Values(p.fds))
		}
	}
	for pid, p := range t.byPID {
		if !alive[p.id] && p.trackedAt.Before(since) {
			t.untrack(pid)
		}
	}
	t.out.deliver(&event.Census{Header: event.Header{Time: t.out.now()}, Since: since, Processes: scanned})
}
