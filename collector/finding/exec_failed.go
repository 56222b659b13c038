package finding

import (
	"fmt"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/inspect"
	"github.com/kinspan/kinspan/collector/state"
)

// givesUpWithin separates a process that ends over a failed exec from one that went on to other things.
const givesUpWithin = 2 * time.Second

type execFailedRule struct{ rule }

func gaveUpExec(p *state.Process) bool {
	failed := p.FailedExec()
	if failed == nil || p.Ending != state.Exited || !p.Status.Failed() || p.Ended.Sub(p.FailedExecs[len(p.FailedExecs)-1].Time) > givesUpWithin {
		return false
	}
	// A shell runs a script that has no #! line itself, and then exits as the script does.
	ranItself := failed.Err == "ENOEXEC" && argv.IsShell(p.Program.Image) && p.Status.Code != 126 && p.Status.Code != 127
	return !ranItself
}

func (r *execFailedRule) ProcessEnded(p *state.Process) {
	if !gaveUpExec(p) || !r.e.state.IntactSince(p.FailedExecs[0].Time) {
		return
	}
	telling, tried, user := p.FailedExec(), slices.Clone(p.FailedExecs), userName(p.User)
	cause := causeOf(p, telling.File.Path, string(telling.Err))
	if r.e.isQuiet(execFailed, cause) {
		return
	}
	r.e.desk.Ask(func(sight *inspect.Sight) func() {
		failed := telling
		// A file that exists and still gives ENOENT is the one that a search of PATH was after.
		if i := slices.IndexFunc(tried, func(e *event.ExecFailed) bool { return e.Err == "ENOENT" && exists(sight, e.File) }); i >= 0 {
			failed = tried[i]
		}
		reason := explainExec(sight, failed, user)
		what := failed.File.Path
		if reason.absent && len(tried) > 1 {
			what, reason.text = argv.Base(what), fmt.Sprintf("it is in none of the %d folders of PATH that were tried", len(tried))
		}
		return func() {
			who := label(p)
			if p.ExecCount == 0 && p.Parent != nil {
				who = fmt.Sprintf("A child (%d) of %s", p.ID.PID, parentLabel(p))
			} else if p.ExecCount == 0 {
				who = fmt.Sprintf("Process %d", p.ID.PID)
			}
			r.e.report(Report{Subject: p, Finding: Finding{
				Kind: execFailed, Victim: p.ID.PID, Culprit: reason.culprit, Advice: reason.advice, cause: cause,
				Message: fmt.Sprintf("%s could not execute %s (%s): %s.", who, what, failed.Err, reason.text),
			}})
		}
	})
}

func exists(sight *inspect.Sight, file event.File) bool {
	info := sight.File(file)
	return info != nil && info.Exists
}
