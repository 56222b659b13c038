package tracing

import (
	"slices"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/internal/failure"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
	"github.com/kinspan/kinspan/internal/agents"
)

// A low exit code may be a test's answer, as grep's 1 is. From minErrorCode up, it is always an error.
const minErrorCode = 100

// outcomes decides whether each job failed. Its root's status is not enough, since an agent's wrapper may exit 0 whatever happened.
type outcomes struct {
	// wrappers has the living wrappers that have had a command fail.
	wrappers map[*state.Process]commandFailure
}

// commandFailure is the command that a wrapper has failed by. It is zero if there is none.
type commandFailure struct {
	command *state.Process
	// Unless isSure, it is cleared if a later command succeeds: the failed command was then only a test.
	isSure bool
}

func outcomeOf(failed bool) string {
	if failed {
		return span.OutcomeFailed
	}
	return span.OutcomeOK
}

// judge reports whether the work of a process that has ended failed, and tells its parent if that is a wrapper.
// If the process is a wrapper itself, command is the one that failed below it, or nil.
func (o *outcomes) judge(p *state.Process) (failed bool, command *state.Process) {
	below := o.wrappers[p]
	delete(o.wrappers, p)
	if p.Ending != state.Exited {
		return false, nil
	}
	own, parent := p.OwnJob(), p.Parent
	switch {
	case own != nil && own.Success != 0 && p.Status.Signal == "" && p.Status.Code == own.Success:
		return false, nil
	case p.Status.Failed() && (isAgentsProbe(p) || p.Status.Signal == "" && own != nil && own.IsThread && agents.IsGuard(p.Title())):
		return false, nil
	}
	failed = below.command != nil || p.Failed() && !wasToldToStop(p)
	if parent == nil || parent.Ending != state.Alive || parent.Group != p.Group || !isWrapperOf(parent, p) {
		return failed, below.command
	}
	culprit := p
	if failed && !p.Failed() {
		culprit = below.command
	}
	switch {
	case o.wrappers[parent].isSure || p.Status.Signal == "" && isTest(p):
	case failed && (p.Job != parent.Job || p.Status.Signal != "" || p.Status.Code >= minErrorCode || below.isSure):
		o.wrappers[parent] = commandFailure{command: culprit, isSure: true}
	case failed:
		o.wrappers[parent] = commandFailure{command: culprit}
	default:
		delete(o.wrappers, parent)
	}
	return failed, below.command
}

// isWrapperOf reports whether p may well exit 0 whatever becomes of its child: p is the agent's own
// code, or p is the process that marked the child as a job. A shell is neither.
func isWrapperOf(p, child *state.Process) bool {
	return !p.IsAgent() && !argv.IsShell(p.Program.Image) && (failure.IsAgentsOwn(p) || child.Job != p.Job && p.OwnJob() != nil)
}

func isAgentsProbe(p *state.Process) bool {
	return p.Parent != nil && p.Status.Signal == "" && p.ExecCount == 1 && failure.IsAgentsOwn(p.Parent) && agents.IsProbe(p.Name(), p.Program.Args)
}

func isTest(p *state.Process) bool {
	return p.Job == p.Parent.Job && (agents.IsProbe(p.Name(), p.Program.Args) || agents.IsGuard(p.Title()))
}

// wasToldToStop reports whether a plugin or a service ended because an ancestor signalled it to stop.
func wasToldToStop(p *state.Process) bool {
	if identity := jobOf(p); !p.Program.Plugin && (identity == nil || !identity.IsService) {
		return false
	}
	return slices.ContainsFunc([]string{"SIGINT", "SIGTERM", "SIGKILL"}, func(name string) bool {
		signal, sent := p.Received(name)
		return sent && signal.Sender != nil && signal.Sender != p && p.DescendsFrom(signal.Sender)
	})
}
