package failure

import (
	"slices"
	"strings"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/state"
)

const (
	// maxCleanups is how many children a process may start on its way out, as from a shell's trap.
	maxCleanups = 2
	// followsWithin is how soon after its last child a process exits, if it does so because a child failed.
	followsWithin = 3 * time.Second
	// The exit codes by which a shell tells of a command that it can't find, and of a command that SIGPIPE ended.
	codeNotFound, codeBrokenPipe = 127, 141
)

type failedChild struct {
	process *state.Process
	// diagnosis is nil if nothing explains the child's failure.
	diagnosis *Diagnosis
	reaped    time.Time
}

// IsAgentsOwn reports whether p is its agent, or a wrapper that runs the agent's own program, such as Salt's job process.
func IsAgentsOwn(p *state.Process) bool {
	for ; p != nil && !p.IsAgent(); p = p.Parent {
		if !runsSameAs(p, p.Agent.Process) {
			return false
		}
	}
	return true
}

// AbsorbsOnlyMissingHelper reports whether p's success excuses no failure below it but one that IsMissingHelper.
// That is so of an agent's own process, unless it is a shell, whose script may ignore any failure.
func AbsorbsOnlyMissingHelper(p *state.Process) bool {
	return IsAgentsOwn(p) && !argv.IsShell(p.Program.Image)
}

// runsSameAs allows for a program that was started through a link, and starts itself by its true path.
func runsSameAs(p, other *state.Process) bool {
	return p.Program.Path == other.Program.Path || p.Program.Path == other.Program.Image
}

// hidesChildStatus reports whether p is a worker, which exits 0 whatever became of the command that it ran.
func hidesChildStatus(p *state.Process) bool {
	return p.Parent != nil && runsSameAs(p, p.Parent) && !argv.IsShell(p.Program.Image)
}

func (h *history) childEnded(p *state.Process, d *Diagnosis) {
	h.lastChildEnd = p.Ended
	if d != nil && d.call != nil {
		h.extendRun(p, d)
	}
	// A child that its parent ended did not cause the parent's failure, unless the child was failing anyway.
	signal, sent := p.FatalSignal()
	dismissed := sent && signal.Sender == p.Parent && (d == nil || d.call == nil)
	if (p.Failed() || d != nil) && !dismissed {
		h.children = appendCapped(h.children, &failedChild{process: p, diagnosis: d}, maxFailedChildren)
	}
}

// lastFailedChild returns the child that p's own end followed from, or nil.
func (h *history) lastFailedChild(p *state.Process) *failedChild {
	isWorker := hidesChildStatus(p)
	if !isWorker && (p.Status.Signal != "" || p.Ended.Sub(h.lastChildEnd) > followsWithin) {
		return nil
	}
	for _, c := range slices.Backward(h.children) {
		status, since := c.process.Status, c.process.Ended
		if c.reaped.After(since) {
			since = c.reaped
		}
		if status.Signal == "SIGPIPE" && p.Status.Code != codeBrokenPipe {
			continue
		}
		forks := h.forksSince(since)
		// Any program may exit 1, but any other code that parent and child share was most likely passed on.
		isPassedOn := status.Code == p.Status.Code && (forks <= maxCleanups || status.Code > 1 && p.Ended.Sub(since) <= followsWithin)
		if forks == 0 || forks <= maxCleanups && isWorker || isPassedOn {
			return c
		}
		break
	}
	return nil
}

// causeAmongChildren looks behind the last failed child, for a sibling whose earlier failure caused that child's.
func (h *history) causeAmongChildren(last *failedChild) *Diagnosis {
	if last == nil {
		return nil
	}
	var call *event.CallFailed
	if last.diagnosis != nil {
		if call = last.diagnosis.call; call == nil {
			return last.diagnosis
		}
	}
	if earlier := h.causeOf(call, last.process.Started); earlier != nil {
		return earlier
	}
	return last.diagnosis
}

// causeOf returns the failure of a child that would account for a later failure, which began at the given time.
// call is nil if no call explains the later failure.
func (h *history) causeOf(call *event.CallFailed, began time.Time) *Diagnosis {
	for _, c := range h.children {
		d := c.diagnosis
		switch {
		case d == nil || d.call != nil && isPeerError(d.call.Err):
		case call == nil || isPeerError(call.Err): // as the stages of a pipeline do
			if c.reaped.IsZero() || c.reaped.After(began) {
				return d
			}
		case call.Err == "ENOENT" && d.call != nil && wouldHaveMade(d.call, call.Target.File.Path):
			return d
		}
	}
	return nil
}

func isPeerError(err event.Errno) bool { return err == "EPIPE" || err == "ECONNRESET" }

func wouldHaveMade(call *event.CallFailed, missing string) bool {
	made := call.Destination.File.Path
	if call.Intent == event.Creating || call.Intent == event.OpeningToWrite || call.Intent == event.Writing {
		made = call.Target.File.Path
	}
	return made != "" && strings.HasPrefix(missing+"/", made+"/")
}

// outranks reports whether a process's own call says more than the child that failed.
func (rc rankedCall) outranks(child *failedChild) bool {
	c := child.process
	switch {
	case rc.searched > 0: // bash searches first, and forks only to say that it found nothing
		onlyComplained := c.ExecCount == 0 && c.Status.Code == codeNotFound && child.diagnosis == nil
		return onlyComplained || rc.Last.After(c.Ended)
	case rc.Intent == event.Forking:
		return true
	case !rc.Last.After(c.Ended):
		return false
	case !isRoutineError(rc.Err) && !isPeerError(rc.Err):
		return true
	default:
		return !isCleanup(rc.Intent) && (rc.named || child.diagnosis == nil)
	}
}

// isCleanup is true of what a parent does about the output of a child that failed.
func isCleanup(intent event.Intent) bool { return intent == event.Testing || intent == event.Removing }
