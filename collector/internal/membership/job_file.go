package membership

import (
	"cmp"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/internal/agents"
)

// maxJobThreads bounds the threads that are remembered, since no event tells of a thread's end.
const maxJobThreads = 1024

type thread struct {
	process event.ID
	id      int
}

// identifyByFile is for a job that marks itself by a file. It may be a process, or one thread of the agent's.
func (t *Tracker) identifyByFile(e *event.Created) {
	p, marks := t.state.Find(e.Process), agents.InFileName(e.File.Path)
	if p == nil || len(marks) == 0 {
		return
	}
	var identity *job.Identity
	if p.Group.IsAgent || p.IsAgent() || e.Thread != p.ID.PID {
		identity = identityOf(marks, cmp.Or(p.Job, new(job.Identity)))
		t.threads.Add(thread{p.ID, e.Thread}, identity)
	} else {
		t.identify(p, nil, slices.Clone(marks))
		identity = p.Job
	}
	t.readDetails(identity, marks[0], func(done func(agents.Details)) { t.host.JobDetails(marks[0], e.File, done) })
}

// readDetails gives identity what read finds. It calls read only if the job's file is not being read already.
func (t *Tracker) readDetails(identity *job.Identity, mark agents.Mark, read func(done func(agents.Details))) {
	if identity.ID != mark.ID {
		return
	}
	isReading := t.unnamed[mark.ID] != nil
	t.awaitName(identity)
	if isReading {
		return
	}
	read(func(details agents.Details) {
		waiting := t.unnamed[mark.ID]
		delete(t.unnamed, mark.ID)
		for _, identity := range waiting {
			identity.FixedExit = cmp.Or(details.FixedExit, identity.FixedExit)
			identity.SetName(cmp.Or(details.Name, identity.Name))
		}
	})
}

func (t *Tracker) awaitName(identity *job.Identity) {
	identity.AwaitName()
	t.unnamed[identity.ID] = append(t.unnamed[identity.ID], identity)
}

// inheritFromThread has a new process stand for the job of the thread that started it.
func (t *Tracker) inheritFromThread(p *state.Process) {
	if p.Parent == nil {
		return
	}
	identity, runsJob := t.threads.Get(thread{p.Parent.ID, p.Thread})
	if !runsJob {
		return
	}
	p.Job = new(*identity)
	p.Job.PID, p.Job.IsThread = p.ID.PID, true
	if p.LeadsGroup() {
		p.Group.Identity = p.Job
	}
	if t.unnamed[identity.ID] != nil {
		t.awaitName(p.Job)
	}
}
