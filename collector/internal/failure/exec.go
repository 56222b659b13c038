package failure

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// givesUpWithin separates a process that ends over a failed exec from a process that went on to other things.
const givesUpWithin = 2 * time.Second

// GaveUpExec reports whether p ended because it could not execute a program.
func GaveUpExec(p *state.Process) bool {
	failed := p.FailedExec()
	if failed == nil || p.Ending != state.Exited || !p.Status.Failed() || p.Ended.Sub(p.FailedExecs[len(p.FailedExecs)-1].Time) > givesUpWithin {
		return false
	}
	// A process that was told to end did not give up. The signal may even be what failed the exec.
	if slices.Contains([]string{"SIGTERM", "SIGINT", "SIGQUIT", "SIGHUP", "SIGKILL"}, p.Status.Signal) {
		return false
	}
	// A shell runs a script that has no #! line itself, and then exits as the script does.
	ranItself := failed.Err == "ENOEXEC" && argv.IsShell(p.Program.Image) && p.Status.Code != 126 && p.Status.Code != codeNotFound
	return !ranItself
}

func (t *Tracker) diagnoseExec(p *state.Process) *Diagnosis {
	tried, who, telling := slices.Clone(p.FailedExecs), executor(p), p.FailedExec()
	call := &event.CallFailed{
		Call: "execve", Intent: event.Executing, Err: telling.Err, Target: event.Target{File: telling.File},
		Count: 1, First: telling.Time, Last: telling.Time,
	}
	if telling.As != nil {
		call.As = *telling.As
	}
	return t.investigate(p, call, func(x examiner) Analysis {
		a := x.explainTries(tried, call.As)
		a.Explanation = fmt.Sprintf("%s could not %s: %s.", who, a.Attempt, a.Reason)
		return a
	})
}

func (x examiner) explainTries(tried []*event.ExecFailed, as event.Credentials) Analysis {
	failed, mayBeGone := relevantTry(x.view, tried)
	if failed.Err == "EACCES" && len(tried) > 1 && isAbsent(x.view.File(failed.File)) { // PATH ends in a closed folder
		failed = &event.ExecFailed{File: failed.File, Err: "ENOENT", Absent: true}
	}
	what, reason := failed.File.Path, explainExec(x.view, failed)
	if reason.absent && len(tried) > 1 {
		what, reason.text = argv.Base(what), fmt.Sprintf("it is in none of the %d folders of PATH that were tried", len(tried))
	}
	if reason.absent && mayBeGone {
		reason.text += mayHaveGone
	}
	if reason.forbidden {
		reason.text = x.whyForbidden(x.steps(failed.File), failed.File.Path, event.Executing, as, reason.text)
	}
	return Analysis{
		Failure: state.Failure{Call: "execve", Err: failed.Err, Resource: what},
		Attempt: fmt.Sprintf("execute %s (%s)", what, failed.Err), Reason: reason.text, Advice: reason.advice,
		Culprit: reason.culprit, IsMissingHelper: reason.absent && !mayBeGone,
	}
}

// relevantTry picks, from a search of PATH, the file that the process wanted: a file that exists, and still won't run.
func relevantTry(view *inspect.View, tried []*event.ExecFailed) (telling *event.ExecFailed, mayBeGone bool) {
	telling = tried[len(tried)-1]
	for _, try := range tried {
		if try.Err == "ENOTDIR" {
			continue
		}
		switch info := view.File(try.File); {
		case try.Err == "ENOENT" && (info == nil || isAbsent(info)):
			mayBeGone = mayBeGone || info != nil && info.MayHaveGone && !try.Absent
		case try.Err != "EACCES" || !isAbsent(info):
			return try, false
		}
	}
	return telling, mayBeGone
}

func isAbsent(info *event.FileInfo) bool { return info != nil && !info.Exists && info.Dangling == "" }

func executor(p *state.Process) string {
	switch {
	case p.ExecCount > 0:
		return label(p)
	case p.Parent != nil:
		return fmt.Sprintf("A child (%d) of %s", p.ID.PID, label(p.Parent))
	default:
		return fmt.Sprintf("Process %d", p.ID.PID)
	}
}
