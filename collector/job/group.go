package job

import (
	"time"

	"github.com/kinspan/kinspan/collector/span"
)

// Group is the processes that are checked for hangs together: all of a job's
// processes, whichever traces they are in, or an agent alone.
type Group struct {
	// Number identifies the job in the history.
	Number  int64
	Started time.Time
	IsAgent bool
	// SnapshotAt is the group's age at its latest snapshot, or 0.
	SnapshotAt time.Duration
	// PID is the pid of the group's first process. Identity is nil until any of the group's processes has been marked.
	PID      int
	Identity *Identity
	// Caller is the span that the job's TRACEPARENT names, or zero.
	Caller span.Ref
}

// Identity is what a job's operator calls the job. With no ID and no Name, it only records what is Known.
type Identity struct {
	ID, Name   string
	Attributes span.Attributes
	// PID is the process that stands for the job.
	PID int
	// Known are the ids of this job and of the jobs that enclose it.
	Known []string
	// Success is the exit code of that process if all is well. IsService is set if the job may be meant to run for ever.
	Success   int64
	IsService bool
	// FixedExit, unless 0, is the code that the job's own process exits with however its work went. It may be unknown until the job is named.
	FixedExit int64
	// IsThread is set if the job is a thread of the agent's, and that process is only one of its commands.
	IsThread bool

	awaitsName bool
	whenNamed  []func()
}

// AwaitName notes that the job's name is being read, until SetName.
func (id *Identity) AwaitName() { id.awaitsName = true }

// SetName names the job, and makes the calls that WhenNamed has put off.
func (id *Identity) SetName(name string) {
	waiting := id.whenNamed
	id.Name, id.awaitsName, id.whenNamed = name, false, nil
	for _, do := range waiting {
		do()
	}
}

// WhenNamed calls do at once, unless the job's name is being read.
func (id *Identity) WhenNamed(do func()) {
	if id.awaitsName {
		id.whenNamed = append(id.whenNamed, do)
	} else {
		do()
	}
}
