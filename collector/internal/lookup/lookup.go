// Package lookup asks the host for what spans need and events don't tell, so that package tracing need not.
package lookup

import (
	"maps"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/internal/wait"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/internal/agents"
)

// maxJobFile is how many bytes of a job's file are read.
const maxJobFile = 1 << 20

// Host implements tracing.Host by inspection.
type Host struct{ runner *inspect.Runner }

// New returns a Host that runs its queries on runner.
func New(runner *inspect.Runner) Host { return Host{runner} }

// IsLive is false for a recording.
func (h Host) IsLive() bool { return h.runner.IsLive() }

// JobDetails reads the file that a job has just created. The details are zero if that can't be read.
func (h Host) JobDetails(mark agents.Mark, file event.File, done func(agents.Details)) {
	inspect.Await(h.runner, func(view *inspect.View) agents.Details { return readDetails(view, mark, file) }, done)
}

// RunningJobDetails is JobDetails for a job whose start was not seen. Its agent's default file is read, as pid sees it.
func (h Host) RunningJobDetails(mark agents.Mark, pid int, done func(agents.Details)) {
	inspect.Await(h.runner, func(view *inspect.View) agents.Details {
		file := event.File{Path: mark.DefaultFile()}
		if live := view.Process(pid); live != nil {
			file.Scope = live.Scope
		}
		return readDetails(view, mark, file)
	}, done)
}

func readDetails(view *inspect.View, mark agents.Mark, file event.File) agents.Details {
	if paths, can := view.View.(event.PathExaminer); can {
		return mark.ParseFile(paths.Content(file, maxJobFile))
	}
	return agents.Details{}
}

// Processes is what one look adds to a snapshot. It is empty if the look failed.
type Processes struct {
	// WaitingFor says, by pid, what each process is blocked on.
	WaitingFor map[int]string
	Untraced   []Untraced
}

// Untraced is a process that is part of a hang, and outside the traced tree.
type Untraced struct {
	PID, ParentPID int
	Age            time.Duration
	Image          *state.Image
}

// Processes looks at each pid that is a key of isTraced.
// Processes in names are called by that name, and not by their program's.
func (h Host) Processes(isTraced map[int]bool, names map[int]string, done func(Processes)) {
	inspect.Run(h.runner, func(view *inspect.View) Processes {
		// In this order parents mostly come first, and a view may read a whole family at once.
		pids := slices.Sorted(maps.Keys(isTraced))
		view = view.Focus(pids, false)
		view.Rename(names)
		found, graph := Processes{WaitingFor: map[int]string{}}, wait.New(view, wait.Hints{})
		for _, pid := range pids {
			found.WaitingFor[pid] = graph.WaitingFor(pid)
			if live := view.Process(pid); live != nil && !isTraced[pid] {
				found.Untraced = append(found.Untraced, Untraced{pid, live.ParentPID, live.Age, view.Image(live)})
			}
		}
		return found
	}, func(found Processes, _ error) { done(found) })
}
